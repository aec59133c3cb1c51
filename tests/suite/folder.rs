//! A scratch folder, and the command line run as a process in it.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;

pub const PROBE: &str = env!("CARGO_BIN_EXE_probe");

pub struct Outcome {
    pub status: i32,
    pub out: String,
    pub err: String,
}

impl Outcome {
    pub fn of(child: Child) -> Self {
        let output = child.wait_with_output().unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(!out.contains('\x1b') && !err.contains('\x1b'), "it wrote an escape code");
        Self { status: output.status.code().unwrap_or(-1), out, err }
    }
}

pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        std::fs::write(self.path(name), contents).unwrap();
        self.path(name)
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    #[track_caller]
    pub fn rows(&self, name: &str) -> Vec<HashMap<String, String>> {
        csv::Reader::from_path(self.path(name)).unwrap().deserialize().map(Result::unwrap).collect()
    }

    /// How many whole lines a file has so far.
    pub fn lines(&self, name: &str) -> usize {
        std::fs::read(self.path(name)).map_or(0, |bytes| bytes.iter().filter(|&&byte| byte == b'\n').count())
    }

    /// Every file with its bytes, hidden ones too.
    pub fn contents(&self) -> BTreeMap<String, Vec<u8>> {
        let read = |entry: std::fs::DirEntry| {
            (entry.file_name().into_string().unwrap(), std::fs::read(entry.path()).unwrap_or_default())
        };
        std::fs::read_dir(&self.0).unwrap().map(|entry| read(entry.unwrap())).collect()
    }

    /// Checks that a command is refused, and changes nothing.
    #[track_caller]
    pub fn refuse(&self, arguments: &str, words: &str) {
        let before = self.contents();
        let Outcome { status, err, .. } = self.run(arguments);
        assert!(status != 0 && err.contains(words), "`{arguments}` ended with {status}: {err}");
        assert!(self.contents() == before, "`{arguments}` left {:?}", self.contents().keys());
    }

    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(PROBE);
        command.args(arguments.split_whitespace()).env_remove("SIREN_SIMD").current_dir(&self.0);
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn start(&self, arguments: &str) -> Child {
        self.command(arguments).spawn().unwrap()
    }

    pub fn run(&self, arguments: &str) -> Outcome {
        Outcome::of(self.start(arguments))
    }

    #[track_caller]
    pub fn succeed(&self, arguments: &str) -> String {
        let outcome = self.run(arguments);
        assert_eq!(outcome.status, 0, "`{arguments}`: {}", outcome.err);
        outcome.out
    }

    #[track_caller]
    pub fn fail(&self, arguments: &str, status: i32, words: &str) {
        let Outcome { status: actual, err, .. } = self.run(arguments);
        assert!(actual == status && err.contains(words), "`{arguments}` ended with {actual}: {err}");
    }

    #[track_caller]
    pub fn json(&self, arguments: &str) -> Value {
        serde_json::from_str(&self.succeed(arguments)).unwrap()
    }

    #[track_caller]
    pub fn digest(&self, arguments: &str) -> String {
        self.json(&format!("{arguments} --json"))["digest"].as_str().unwrap().to_owned()
    }
}

#[track_caller]
pub fn wait_until(mut holds: impl FnMut() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(started.elapsed() < Duration::from_secs(120), "it never happened");
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// Sends a signal such as `TERM`.
#[cfg(unix)]
pub fn signal(process: u32, name: &str) {
    assert!(Command::new("sh").args(["-c", &format!("kill -{name} {process}")]).status().unwrap().success());
}
