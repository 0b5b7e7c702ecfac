//! `bulkhead doctor`.

use serde_json::Value;

use crate::support::Scratch;

#[test]
fn every_probe_holds_unless_its_layer_is_missing() {
    let scratch = Scratch::new();
    let report: Value =
        serde_json::from_str(&scratch.run(&["doctor", "--json"]).succeeds()).unwrap();
    let (mut held, mut names) = (0, std::collections::HashSet::new());
    for layer in report["layers"].as_array().unwrap() {
        assert!(names.insert(&layer["name"]), "{} stands twice", layer["name"]);
        let is_mandatory = [
            "seccomp",
            "tolerant policy",
            "privileges",
            "resource limits",
            "broker lockdown",
            "commands",
        ]
        .map(Value::from)
        .contains(&layer["name"]);
        assert!(
            layer["state"] == "in force" || (!is_mandatory && layer["reason"].is_string()),
            "{layer:#}"
        );
        for probe in layer["probes"].as_array().unwrap() {
            if probe["verdict"] == "holds" {
                held += 1;
            } else {
                assert_eq!(probe["verdict"], "untested", "{probe:#}");
                let need = layer["name"].as_str().unwrap().to_lowercase().replace(' ', "-");
                test_skip::skip(&need, format_args!("{}: {}", probe["claim"], probe["reason"]));
            }
        }
    }
    assert!(held >= 50, "only {held} probes hold");
    assert_eq!(
        std::fs::read_dir(scratch.path("")).unwrap().count(),
        0,
        "the doctor left files behind"
    );
}

#[test]
fn strict_mode_refuses_a_layer_that_is_missing() {
    let scratch = Scratch::new();
    scratch.write("page.html", "");
    let lenient = scratch.try_render("page.html", &["--cgroup", "."]);
    lenient.succeeds();
    assert_eq!(
        lenient.stderr().matches("without its cgroup layer").count(),
        1,
        "{}",
        lenient.stderr()
    );
    scratch
        .try_render("page.html", &["--cgroup", ".", "--strict"])
        .fails_with(1, "strict mode refuses");
    scratch.run(&["doctor", "--cgroup", ".", "--strict"]).fails_with(1, "layer is missing");
}
