//! `--bench-tiles` and `--bench-stream`: that they work, not how fast.

use crate::support::Scratch;

#[test]
fn every_way_delivers_and_verifies_every_byte() {
    let ways = [("--bench-tiles", "shm pool socket"), ("--bench-stream", "ring socket")];
    for (flag, way) in
        ways.iter().flat_map(|(flag, ways)| ways.split(' ').map(move |way| (flag, way)))
    {
        for mode in [&[][..], &["--single-process"]] {
            let report = Scratch::new().run(&[&[flag, "5", way], mode].concat()).succeeds();
            assert!(
                report.contains("verified 5242880 bytes") && report.contains("broker peak RSS"),
                "{way}: {report}"
            );
        }
    }
}
