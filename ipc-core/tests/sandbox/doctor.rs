//! The doctor's probes, for the targets on which only the library is built.

use ipc_core::process::Spawner;
use ipc_core::sandbox::doctor::{self, Verdict};

#[test]
fn every_probe_holds_or_says_why_it_cannot_run() {
    let mut held = 0;
    for finding in doctor::examine(&Spawner::processes()).unwrap().findings {
        let (subject, claim) = (finding.subject.to_string(), finding.claim);
        match finding.verdict {
            Verdict::Holds => held += 1,
            Verdict::Untested(reason) => {
                test_skip::skip(
                    &subject.to_lowercase().replace(' ', "-"),
                    format_args!("{claim}: {reason}"),
                );
            }
            failure => panic!("{subject}: {claim}: {failure}"),
        }
    }
    assert!(held >= 50, "only {held} probes hold");
}
