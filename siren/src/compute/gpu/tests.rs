//! What no model can bring about: a device that lacks a type, is full, or is lost.

use std::sync::Arc;

use super::device::Device;
use super::{Access, Bound, Session, Word, constant};

/// A device of its own, with neither `f64` nor 64-bit integers.
fn plain_device() -> Option<Arc<Device>> {
    match Device::open(wgpu::Features::empty()) {
        Err(error) if std::env::var_os("SIREN_REQUIRE_GPU").is_some() => panic!("{error}"),
        device => device.inspect_err(|error| eprintln!("skipped: {error}")).ok().map(Arc::new),
    }
}

fn fill(session: &Arc<Session>, len: usize, word: impl Fn(Word) -> Word) -> Option<Vec<u32>> {
    let array = session.array(len);
    session.launch("fill", len, |at| Bound::new("words", &array, Access::Write).set(constant(true), at, word(at)));
    session.download(&array)
}

#[track_caller]
fn assert_says(session: &Session, words: &str) {
    let message = session.finish().unwrap_err().to_string();
    assert!(message.contains(words) && (message.contains(session.adapter()) || words.contains("large")), "{message}");
}

#[test]
fn a_type_that_it_lacks_or_an_array_too_large_is_an_error_and_leaves_it_usable() {
    let Some(device) = plain_device() else { return };
    let [doubles, longs, huge, fine] = [(); 4].map(|()| Session::on(Arc::clone(&device), false).unwrap());
    assert_eq!(fill(&doubles, 9, |at| at.cast::<f64>().sqrt().cast()), None);
    assert_says(&doubles, "`fill` computes with `f64`");
    assert_eq!(fill(&longs, 9, |at| at.cast::<u64>().shl_all(40).shr_all(39).cast()), None);
    assert_says(&longs, "64-bit integers");
    assert_eq!(fill(&huge, 1 << 33, |at| at), None);
    assert_says(&huge, "32768 MiB is too large");
    assert_eq!(fill(&fine, 3, |at| at.cast::<f32>().powf(constant(2.0)).round().cast()), Some(vec![0, 1, 4]));
}

#[test]
fn a_lost_device_is_an_error() {
    let Some(device) = plain_device() else { return };
    let session = Session::on(Arc::clone(&device), false).unwrap();
    assert_eq!(fill(&session, 2, |at| at), Some(vec![0, 1]));
    device.gpu.destroy();
    assert_eq!(fill(&session, 2, |at| at), None);
    assert_says(&session, "was lost");
}

#[test]
fn an_array_longer_than_a_buffer_takes_more_workgroups_than_a_row() {
    let Some(mut device) = plain_device().and_then(Arc::into_inner) else { return };
    (device.limits.max_storage_buffer_binding_size, device.limits.max_compute_workgroups_per_dimension) = (5000, 3);
    let session = Session::on(Arc::new(device), false).unwrap();
    assert_eq!(session.array(4099).pieces().len(), 5);
    assert_eq!(fill(&session, 4099, |at| at * at), Some((0..4099).map(|at| at * at).collect()));
}

#[test]
fn many_passes_go_in_one_submission() {
    let Some(device) = plain_device() else { return };
    let session = Session::on(device, false).unwrap();
    let count = session.array(1);
    for _ in 0..500 {
        session.launch("count", 3, |_| {
            Bound::new("count", &count, Access::Atomic).add(constant(true), constant(0), constant(1));
        });
    }
    assert_eq!(session.download(&count), Some(vec![1500]));
    assert!(session.traffic().0 <= 500 / super::batch::FEWEST_COMMANDS as u64 + 1);
}

#[test]
fn a_pass_that_was_not_completed_is_an_error() {
    let Some(device) = plain_device() else { return };
    let session = Session::on(device, false).unwrap();
    assert_eq!(fill(&session, 2, |at| at), Some(vec![0, 1]));
    session.lose_a_pass();
    assert_eq!(fill(&session, 2, |at| at), None);
    assert_says(&session, "did not complete");
}

#[test]
fn an_array_that_grows_leaves_only_a_few_snapshots() {
    let Some(device) = plain_device() else { return };
    let session = Session::on(device, false).unwrap();
    for len in 1..50 {
        let words = Vec::from_iter(0..len);
        assert_eq!(session.download(&session.snapshot(&session.upload(&words))), Some(words));
    }
    assert_eq!(session.snapshots(), super::session::MOST_SNAPSHOTS);
}

#[test]
fn a_float_remainder_is_zero_at_each_multiple() {
    let Some(device) = plain_device() else { return };
    let session = Session::on(device, false).unwrap();
    let remainder = |at: Word| at.cast::<f32>().remainder(constant(61.0), constant(true));
    assert_eq!(fill(&session, 10_000, |at| remainder(at).cast()), Some((0..10_000).map(|at| at % 61).collect()));
}
