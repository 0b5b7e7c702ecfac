fn main() {
    println!("cargo::rerun-if-changed=src/suffix.cpp");
    cc::Build::new().cpp(true).file("src/suffix.cpp").compile("suffix");
}
