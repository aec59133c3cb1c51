//! Agents on grids, against a plain list of where each one is.

use std::collections::{BTreeMap, HashMap};
use std::sync::Mutex;

use proptest::prelude::*;
use siren::prelude::*;
use siren::testing::binomial_band;

use crate::support::{assert_fails, assert_near, cases, offsets, reaches, sorted, with_context};

#[derive(Agent, Clone, Debug)]
struct Piece {
    #[agent(position)]
    cell: IVec2,
}

fn piece(x: i32, y: i32) -> Piece {
    Piece { cell: IVec2::new(x, y) }
}

fn with_rng<T>(work: impl FnOnce(&mut siren::Stream) -> T) -> T {
    with_context(Run::steps(1).seed(1), |ctx| work(ctx.rng()))
}

/// Each of `outcomes` was drawn about equally often, and nothing else was.
#[track_caller]
fn assert_uniform(outcomes: &[IVec2], mut draw: impl FnMut() -> IVec2) {
    let (mut counts, draws) = (HashMap::<_, u64>::new(), 500 * outcomes.len() as u64);
    (0..draws).for_each(|_| *counts.entry(draw()).or_default() += 1);
    let band = binomial_band(draws, 1.0 / outcomes.len() as f64);
    assert!(counts.len() == outcomes.len() && outcomes.iter().all(|cell| band.contains(&counts[cell])), "{counts:?}");
}

macro_rules! grids {
    ($($module:ident $grid:ident),*) => {$(
        mod $module {
            use super::*;

            proptest! {
                #![proptest_config(cases(150))]

                #[test]
                fn queries_follow_every_change(
                    size in [1..10_i32, 1..10], wraps: bool, exclusive: bool, reach in reaches(),
                    changes in prop::collection::vec((0..5_u8, 0..99_usize, [-2..11_i32, -2..11]), 0..90),
                ) {
                    let size = IVec2::from(size);
                    let grid = if wraps { $grid::torus(size.x, size.y) } else { $grid::bounded(size.x, size.y) }.unwrap();
                    let mut pieces = Population::<Piece, _>::new(if exclusive { grid.exclusive() } else { grid });
                    let mut list = BTreeMap::<AgentId, IVec2>::new();
                    for (kind, which, to) in changes {
                        let (to, id) = (IVec2::from(to), list.keys().nth(which % list.len().max(1)).copied());
                        let cell = if wraps { to.rem_euclid(size) } else { to.clamp(IVec2::ZERO, size - 1) };
                        let free = |mover| !exclusive || list.iter().all(|(&other, &at)| at != cell || Some(other) == mover);
                        match (kind, id) {
                            (0, Some(id)) => prop_assert_eq!(pieces.remove(id).map(|piece| piece.cell), list.remove(&id)),
                            (1, Some(id)) => {
                                prop_assert_eq!(pieces.edit(id, |piece| piece.cell = to).is_ok(), free(Some(id)));
                                list.extend(free(Some(id)).then_some((id, cell)));
                            }
                            _ => {
                                let born = pieces.spawn(Piece { cell: to }).ok();
                                prop_assert_eq!(born.is_some(), free(None) && (wraps || to == cell));
                                list.extend(born.map(|id| (id, cell)));
                            }
                        }
                        let here: Vec<_> = list.iter().filter(|(_, at)| **at == cell).map(|(&id, _)| id).collect();
                        prop_assert_eq!(pieces.is_vacant(cell), here.is_empty());
                        prop_assert_eq!(sorted(pieces.at(cell).map(|piece| piece.id)), here);
                    }
                    for (&id, &cell) in &list {
                        let cells: Vec<_> = offsets(size, wraps, cell, reach).iter().map(|&d| (cell + d).rem_euclid(size)).collect();
                        let near = || list.iter().filter(|(_, at)| **at == cell || cells.contains(at)).map(|(&id, _)| id);
                        prop_assert_eq!(pieces.get(id).unwrap().cell, cell);
                        prop_assert_eq!(sorted(pieces.within(cell, reach).map(|piece| piece.id)), Vec::from_iter(near()));
                        prop_assert_eq!(pieces.within(cell, reach).count(), near().count());
                        // One at a time, and all at once, are different code.
                        let (mut singly, mut together) = (pieces.neighbors(id, reach), Vec::new());
                        pieces.neighbors(id, reach).for_each(|piece| together.push(piece.id));
                        prop_assert_eq!(&Vec::from_iter(std::iter::from_fn(|| singly.next().map(|piece| piece.id))), &together);
                        prop_assert_eq!(sorted(together), Vec::from_iter(near().filter(|&other| other != id)));
                    }
                    // A pass sees the same, though everyone moves in it.
                    let (before, seen) = (pieces.clone(), Mutex::new(BTreeMap::new()));
                    with_context(Run::steps(1), |ctx| pieces.update_near(reach, ctx, |me, near, _| {
                        seen.lock().unwrap().insert(me.id, sorted(near.iter().map(|other| (other.id, other.cell.to_array()))));
                        me.cell = size - 1 - me.cell;
                    })).unwrap();
                    for (&id, &cell) in &list {
                        let near = before.neighbors(id, reach).map(|other| (other.id, other.cell.to_array()));
                        prop_assert_eq!(&seen.lock().unwrap()[&id], &sorted(near));
                        prop_assert!(pieces.at(size - 1 - cell).any(|piece| piece.id == id));
                    }
                }
            }

            #[test]
            fn a_vacancy_is_uniform_however_full_the_grid_is() -> Result {
                let grid = $grid::bounded(20, 10)?.exclusive();
                let mut pieces = Population::<Piece, _>::new(grid);
                with_rng(|rng| {
                    for count in [150, 197, 190, 100, 199] {
                        pieces.ids().into_iter().skip(count).for_each(|id| _ = pieces.remove(id));
                        pieces.scatter(count - pieces.len(), rng, |cell, _, _| Piece { cell })?;
                        let vacant: Vec<_> = grid.cells().filter(|&cell| pieces.iter().all(|piece| piece.cell != cell)).collect();
                        assert_eq!(vacant.len(), 200 - count);
                        assert_uniform(&vacant, || pieces.random_vacancy(rng).unwrap());
                    }
                    pieces.scatter(1, rng, |cell, _, _| Piece { cell })?;
                    assert_eq!(pieces.random_vacancy(rng), None);
                    assert_fails(pieces.scatter(1, rng, |cell, _, _| Piece { cell }), &["0 vacant cells", "20 × 10"]);
                    Ok(())
                })
            }

            #[test]
            fn the_far_corner_of_a_torus_is_its_origin() -> Result {
                let mut pieces = Population::new($grid::torus(8, 5)?);
                let moved = pieces.spawn(piece(7, 4))?;
                pieces.edit(moved, |piece| piece.cell += 1)?;
                let placed = pieces.spawn(piece(8, 5))?;
                assert_eq!(sorted(pieces.at(IVec2::ZERO).map(|piece| piece.id)), [moved, placed]);
                Ok(())
            }

            #[test]
            fn a_taken_cell_names_both_agents() -> Result {
                let mut pieces = Population::new($grid::bounded(4, 4)?.exclusive());
                pieces.spawn_all([piece(1, 2), piece(3, 3)])?;
                assert_fails(pieces.edit(AgentId::new(1), |piece| piece.cell = IVec2::new(1, 2)), &["[1, 2]", "0 and 1"]);
                let pass = with_context(Run::steps(1), |ctx| pieces.update(ctx, |piece, _| piece.cell = IVec2::ONE));
                assert_fails(pass, &["[1, 1]", "holds one `Piece`"]);
                Ok(())
            }
        }
    )*};
}

grids!(dense DenseGrid2D, sparse SparseGrid2D);

#[test]
fn a_reach_past_a_torus_finds_each_cell_once() -> Result {
    let around = sorted(DenseGrid2D::torus(3, 3)?.around(IVec2::ONE, Moore(2)).map(<[i32; 2]>::from));
    assert_eq!(around, [[0, 0], [0, 1], [0, 2], [1, 0], [1, 2], [2, 0], [2, 1], [2, 2]]);
    Ok(())
}

#[test]
fn a_sparse_grid_costs_what_it_holds() -> Result {
    const SIDE: i32 = 1_000_000_000;
    let mut pieces = Population::new(SparseGrid2D::torus(SIDE, SIDE)?);
    pieces.spawn_all([piece(0, 0), piece(-1, -1), piece(SIDE / 2, 7)])?;
    let near = |reach| sorted(pieces.neighbors(AgentId::new(0), reach).map(|piece| piece.id.get()));
    assert_eq!([near(Moore(1)), near(Euclidean(1e6)), near(Moore(u32::MAX))], [vec![1], vec![1], vec![1, 2]]);
    assert!(with_rng(|rng| pieces.random_vacancy(rng)).is_some_and(|cell| pieces.is_vacant(cell)));

    let mut names = SparseNumberGrid2D::like(pieces.space());
    names.insert(IVec2::NEG_ONE, "far".to_owned())?;
    names.get_or_insert(IVec2::splat(SIDE - 1), String::new())?.push_str(" corner");
    assert_eq!(Vec::from_iter(names.iter()), [(IVec2::splat(SIDE - 1), &"far corner".to_owned())]);
    assert!(names.remove(IVec2::NEG_ONE).is_some() && names.is_empty());
    assert_fails(SparseNumberGrid2D::bounded(2, 2)?.insert(IVec2::splat(2), 0), &["[2, 2]", "outside"]);
    assert_fails(DenseGrid2D::torus(SIDE, SIDE), &["memory"]);
    Ok(())
}

#[test]
fn a_random_step_is_uniform_in_the_middle_and_at_a_wall() -> Result {
    for (wraps, grid) in [(false, DenseGrid2D::bounded(7, 6)?), (true, DenseGrid2D::torus(4, 6)?)] {
        for cell in [IVec2::ZERO, IVec2::new(2, 3)] {
            for reach in [Moore(1), Moore(2), VonNeumann(1), Euclidean(2.3)] {
                let steps = offsets(grid.size(), wraps, cell, reach);
                let ends: Vec<_> = steps.iter().map(|&step| (cell + step).rem_euclid(grid.size())).collect();
                with_rng(|rng| assert_uniform(&ends, || grid.random_step(cell, reach, rng)));
            }
        }
    }
    assert_eq!(with_rng(|rng| DenseGrid2D::torus(1, 1).unwrap().random_step(IVec2::ZERO, Moore(1), rng)), IVec2::ZERO);
    Ok(())
}

#[test]
fn a_path_goes_round_a_wall_or_over_an_edge() -> Result {
    let (from, to, gap) = (IVec2::ZERO, IVec2::new(8, 0), |cell: IVec2| cell.x != 4 || cell.y == 4);
    let (cells, length) = DenseGrid2D::bounded(9, 9)?.path(from, to, Moore(1), gap).unwrap();
    assert_near(length, 8.0 * 2_f64.sqrt(), 1e-12);
    assert_eq!((cells.len(), cells[4]), (9, IVec2::splat(4)));
    assert_eq!(DenseGrid2D::bounded(9, 9)?.path(from, to, VonNeumann(1), gap).unwrap().1, 16.0);
    assert_eq!(DenseGrid2D::torus(9, 9)?.path(from, to, Moore(1), gap), Some((vec![from, to], 1.0)));
    assert_eq!(DenseGrid2D::bounded(9, 9)?.path(from, to, Moore(1), |cell| cell.x != 4), None);
    Ok(())
}
