//! `connect!` at scale: 50 components and 200 connectors, with 196 in chains that the loop check must follow.

use siren::prelude::*;

#[component]
struct Relay {
    #[input(default = [0.0; 4], unit = "mol/L")]
    u: [f64; 4],
    #[state(init = [1.0; 4], unit = "M")]
    x: [f64; 4],
    #[output(self.u.map(|u| u + 1.0), unit = "mol dm^-3")]
    y: [f64; 4],
}

impl Model for Relay {
    fn step(&mut self, _: &mut Context) -> Result {
        Ok(())
    }
}

fn main() -> Result {
    let problem = connect! {
        let c0: Relay; let c1: Relay; let c2: Relay; let c3: Relay; let c4: Relay;
        let c5: Relay; let c6: Relay; let c7: Relay; let c8: Relay; let c9: Relay;
        let c10: Relay; let c11: Relay; let c12: Relay; let c13: Relay; let c14: Relay;
        let c15: Relay; let c16: Relay; let c17: Relay; let c18: Relay; let c19: Relay;
        let c20: Relay; let c21: Relay; let c22: Relay; let c23: Relay; let c24: Relay;
        let c25: Relay; let c26: Relay; let c27: Relay; let c28: Relay; let c29: Relay;
        let c30: Relay; let c31: Relay; let c32: Relay; let c33: Relay; let c34: Relay;
        let c35: Relay; let c36: Relay; let c37: Relay; let c38: Relay; let c39: Relay;
        let c40: Relay; let c41: Relay; let c42: Relay; let c43: Relay; let c44: Relay;
        let c45: Relay; let c46: Relay; let c47: Relay; let c48: Relay; let c49: Relay;
        c49.x[0] -> c0.u[0]; c49.x[1] -> c0.u[1]; c49.x[2] -> c0.u[2]; c49.x[3] -> c0.u[3];
        c0.y[0] -> c1.u[0]; c0.y[1] -> c1.u[1]; c0.y[2] -> c1.u[2]; c0.y[3] -> c1.u[3];
        c1.y[0] -> c2.u[0]; c1.y[1] -> c2.u[1]; c1.y[2] -> c2.u[2]; c1.y[3] -> c2.u[3];
        c2.y[0] -> c3.u[0]; c2.y[1] -> c3.u[1]; c2.y[2] -> c3.u[2]; c2.y[3] -> c3.u[3];
        c3.y[0] -> c4.u[0]; c3.y[1] -> c4.u[1]; c3.y[2] -> c4.u[2]; c3.y[3] -> c4.u[3];
        c4.y[0] -> c5.u[0]; c4.y[1] -> c5.u[1]; c4.y[2] -> c5.u[2]; c4.y[3] -> c5.u[3];
        c5.y[0] -> c6.u[0]; c5.y[1] -> c6.u[1]; c5.y[2] -> c6.u[2]; c5.y[3] -> c6.u[3];
        c6.y[0] -> c7.u[0]; c6.y[1] -> c7.u[1]; c6.y[2] -> c7.u[2]; c6.y[3] -> c7.u[3];
        c7.y[0] -> c8.u[0]; c7.y[1] -> c8.u[1]; c7.y[2] -> c8.u[2]; c7.y[3] -> c8.u[3];
        c8.y[0] -> c9.u[0]; c8.y[1] -> c9.u[1]; c8.y[2] -> c9.u[2]; c8.y[3] -> c9.u[3];
        c9.y[0] -> c10.u[0]; c9.y[1] -> c10.u[1]; c9.y[2] -> c10.u[2]; c9.y[3] -> c10.u[3];
        c10.y[0] -> c11.u[0]; c10.y[1] -> c11.u[1]; c10.y[2] -> c11.u[2]; c10.y[3] -> c11.u[3];
        c11.y[0] -> c12.u[0]; c11.y[1] -> c12.u[1]; c11.y[2] -> c12.u[2]; c11.y[3] -> c12.u[3];
        c12.y[0] -> c13.u[0]; c12.y[1] -> c13.u[1]; c12.y[2] -> c13.u[2]; c12.y[3] -> c13.u[3];
        c13.y[0] -> c14.u[0]; c13.y[1] -> c14.u[1]; c13.y[2] -> c14.u[2]; c13.y[3] -> c14.u[3];
        c14.y[0] -> c15.u[0]; c14.y[1] -> c15.u[1]; c14.y[2] -> c15.u[2]; c14.y[3] -> c15.u[3];
        c15.y[0] -> c16.u[0]; c15.y[1] -> c16.u[1]; c15.y[2] -> c16.u[2]; c15.y[3] -> c16.u[3];
        c16.y[0] -> c17.u[0]; c16.y[1] -> c17.u[1]; c16.y[2] -> c17.u[2]; c16.y[3] -> c17.u[3];
        c17.y[0] -> c18.u[0]; c17.y[1] -> c18.u[1]; c17.y[2] -> c18.u[2]; c17.y[3] -> c18.u[3];
        c18.y[0] -> c19.u[0]; c18.y[1] -> c19.u[1]; c18.y[2] -> c19.u[2]; c18.y[3] -> c19.u[3];
        c19.y[0] -> c20.u[0]; c19.y[1] -> c20.u[1]; c19.y[2] -> c20.u[2]; c19.y[3] -> c20.u[3];
        c20.y[0] -> c21.u[0]; c20.y[1] -> c21.u[1]; c20.y[2] -> c21.u[2]; c20.y[3] -> c21.u[3];
        c21.y[0] -> c22.u[0]; c21.y[1] -> c22.u[1]; c21.y[2] -> c22.u[2]; c21.y[3] -> c22.u[3];
        c22.y[0] -> c23.u[0]; c22.y[1] -> c23.u[1]; c22.y[2] -> c23.u[2]; c22.y[3] -> c23.u[3];
        c23.y[0] -> c24.u[0]; c23.y[1] -> c24.u[1]; c23.y[2] -> c24.u[2]; c23.y[3] -> c24.u[3];
        c24.y[0] -> c25.u[0]; c24.y[1] -> c25.u[1]; c24.y[2] -> c25.u[2]; c24.y[3] -> c25.u[3];
        c25.y[0] -> c26.u[0]; c25.y[1] -> c26.u[1]; c25.y[2] -> c26.u[2]; c25.y[3] -> c26.u[3];
        c26.y[0] -> c27.u[0]; c26.y[1] -> c27.u[1]; c26.y[2] -> c27.u[2]; c26.y[3] -> c27.u[3];
        c27.y[0] -> c28.u[0]; c27.y[1] -> c28.u[1]; c27.y[2] -> c28.u[2]; c27.y[3] -> c28.u[3];
        c28.y[0] -> c29.u[0]; c28.y[1] -> c29.u[1]; c28.y[2] -> c29.u[2]; c28.y[3] -> c29.u[3];
        c29.y[0] -> c30.u[0]; c29.y[1] -> c30.u[1]; c29.y[2] -> c30.u[2]; c29.y[3] -> c30.u[3];
        c30.y[0] -> c31.u[0]; c30.y[1] -> c31.u[1]; c30.y[2] -> c31.u[2]; c30.y[3] -> c31.u[3];
        c31.y[0] -> c32.u[0]; c31.y[1] -> c32.u[1]; c31.y[2] -> c32.u[2]; c31.y[3] -> c32.u[3];
        c32.y[0] -> c33.u[0]; c32.y[1] -> c33.u[1]; c32.y[2] -> c33.u[2]; c32.y[3] -> c33.u[3];
        c33.y[0] -> c34.u[0]; c33.y[1] -> c34.u[1]; c33.y[2] -> c34.u[2]; c33.y[3] -> c34.u[3];
        c34.y[0] -> c35.u[0]; c34.y[1] -> c35.u[1]; c34.y[2] -> c35.u[2]; c34.y[3] -> c35.u[3];
        c35.y[0] -> c36.u[0]; c35.y[1] -> c36.u[1]; c35.y[2] -> c36.u[2]; c35.y[3] -> c36.u[3];
        c36.y[0] -> c37.u[0]; c36.y[1] -> c37.u[1]; c36.y[2] -> c37.u[2]; c36.y[3] -> c37.u[3];
        c37.y[0] -> c38.u[0]; c37.y[1] -> c38.u[1]; c37.y[2] -> c38.u[2]; c37.y[3] -> c38.u[3];
        c38.y[0] -> c39.u[0]; c38.y[1] -> c39.u[1]; c38.y[2] -> c39.u[2]; c38.y[3] -> c39.u[3];
        c39.y[0] -> c40.u[0]; c39.y[1] -> c40.u[1]; c39.y[2] -> c40.u[2]; c39.y[3] -> c40.u[3];
        c40.y[0] -> c41.u[0]; c40.y[1] -> c41.u[1]; c40.y[2] -> c41.u[2]; c40.y[3] -> c41.u[3];
        c41.y[0] -> c42.u[0]; c41.y[1] -> c42.u[1]; c41.y[2] -> c42.u[2]; c41.y[3] -> c42.u[3];
        c42.y[0] -> c43.u[0]; c42.y[1] -> c43.u[1]; c42.y[2] -> c43.u[2]; c42.y[3] -> c43.u[3];
        c43.y[0] -> c44.u[0]; c43.y[1] -> c44.u[1]; c43.y[2] -> c44.u[2]; c43.y[3] -> c44.u[3];
        c44.y[0] -> c45.u[0]; c44.y[1] -> c45.u[1]; c44.y[2] -> c45.u[2]; c44.y[3] -> c45.u[3];
        c45.y[0] -> c46.u[0]; c45.y[1] -> c46.u[1]; c45.y[2] -> c46.u[2]; c45.y[3] -> c46.u[3];
        c46.y[0] -> c47.u[0]; c46.y[1] -> c47.u[1]; c46.y[2] -> c47.u[2]; c46.y[3] -> c47.u[3];
        c47.y[0] -> c48.u[0]; c47.y[1] -> c48.u[1]; c47.y[2] -> c48.u[2]; c47.y[3] -> c48.u[3];
        c48.y[0] -> c49.u[0]; c48.y[1] -> c49.u[1]; c48.y[2] -> c49.u[2]; c48.y[3] -> c49.u[3];
    };
    assert_eq!((problem.components().len(), problem.connectors().len()), (50, 200));
    assert_eq!(Run::steps(1).solve(problem)?.last::<[f64; 4]>("c49.y")?, [51.0; 4]);
    Ok(())
}
