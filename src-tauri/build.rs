//! Builds the page, so that `cargo build` alone gives a working window.

use std::path::Path;
use std::process::Command;

/// What the page is built from. The whole folder would include `node_modules` and the build's own output.
const SOURCES: [&str; 5] = ["src", "../icons/icon.svg", "index.html", "package-lock.json", "vite.config.ts"];

fn npm(ui: &Path, args: &[&str]) -> Result<(), String> {
    let npm = which::which("npm").map_err(|_| "building the window needs Node.js 20.19 or newer, with npm on PATH")?;
    match Command::new(npm).args(args).current_dir(ui).status() {
        Ok(status) if status.success() => Ok(()),
        Ok(status) => Err(format!("`npm {}` failed in ui/: {status}", args.join(" "))),
        Err(error) => Err(format!("cannot start npm: {error}")),
    }
}

fn main() -> Result<(), String> {
    let ui = Path::new("../ui");
    for source in SOURCES {
        println!("cargo::rerun-if-changed={}", ui.join(source).display());
    }
    let modified = |file| ui.join(file).metadata().and_then(|metadata| metadata.modified()).ok();
    if modified("node_modules/.package-lock.json") < modified("package-lock.json") {
        // With NODE_ENV=production, npm would leave out Vite.
        npm(ui, &["ci", "--include=dev", "--no-audit", "--no-fund"])?;
    }
    npm(ui, &["run", "build"])?;
    // The page has no capabilities. By default, their missing folder would make Cargo build the window anew each time.
    let attributes = tauri_build::Attributes::new().capabilities_path_pattern("capabilities/*");
    tauri_build::try_build(attributes).map_err(|error| format!("{error:#}"))
}
