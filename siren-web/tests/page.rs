//! The gallery as a page: built and served by `siren-web`, worked in headless Chromium, and read from its title.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use siren::{Problem, Run, Study};

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// Starts a server, and returns the word that it prints after `lead`.
fn start(command: &mut Command, lead: &str) -> (Running, String) {
    let mut server = Running(command.stdout(Stdio::piped()).spawn().unwrap());
    let mut lines = BufReader::new(server.0.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
    let word = lines.find_map(|line| Some(line.split_once(lead)?.1.split(' ').next()?.to_owned()));
    (server, word.expect("it never started"))
}

fn client() -> ureq::Agent {
    ureq::Agent::config_builder().proxy(None).http_status_as_error(false).build().into()
}

/// The address of a WebDriver session.
struct Browser(String);

impl Browser {
    /// Opens a browser with this many device pixels to a CSS pixel, through the driver on a port.
    fn new(port: &str, pixel_ratio: u32) -> Self {
        let flags = format!(
            "--headless --window-size=1280,800 --force-device-scale-factor={pixel_ratio} --enable-unsafe-swiftshader \
            --no-first-run --disable-quic --disable-background-networking --disable-component-update --disable-sync \
            --disable-dev-shm-usage"
        );
        let is_root = Command::new("id").arg("-u").output().is_ok_and(|id| id.stdout == b"0\n");
        let flags: Vec<_> = flags.split_whitespace().chain(is_root.then_some("--no-sandbox")).collect();
        let mut browser = Self(format!("http://127.0.0.1:{}/session", port.trim_end_matches('.')));
        let session =
            browser.post("", json!({ "capabilities": { "alwaysMatch": { "goog:chromeOptions": { "args": flags } } } }));
        browser.0 += &format!("/{}", session["sessionId"].as_str().unwrap());
        browser
    }

    fn post(&self, path: &str, body: Value) -> Value {
        let mut response = client().post(format!("{}{path}", self.0)).send(body.to_string()).unwrap();
        let answer: Value = serde_json::from_reader(response.body_mut().as_reader()).unwrap();
        assert!(response.status().is_success(), "{answer}");
        answer["value"].clone()
    }

    fn open(&self, address: String) -> &Self {
        self.post("/url", json!({ "url": address }));
        self
    }

    /// Clicks in the tool bar.
    fn click(&self, x: u32) -> &Self {
        self.click_at(x, 58)
    }

    fn click_at(&self, x: u32, y: u32) -> &Self {
        let actions = json!([
            { "type": "pointerMove", "x": x, "y": y, "duration": 100 },
            { "type": "pointerDown", "button": 0 },
            { "type": "pointerUp", "button": 0 },
        ]);
        self.post("/actions", json!({ "actions": [{ "type": "pointer", "id": "mouse", "actions": actions }] }));
        self
    }

    fn press(&self, keys: &str) -> &Self {
        let actions =
            keys.chars().flat_map(|key| ["keyDown", "keyUp"].map(|kind| json!({ "type": kind, "value": key })));
        self.post(
            "/actions",
            json!({ "actions": [{ "type": "key", "id": "keys", "actions": Vec::from_iter(actions) }] }),
        );
        self
    }

    fn evaluate(&self, expression: &str) -> Value {
        self.post("/execute/sync", json!({ "script": format!("return {expression}"), "args": [] }))
    }

    /// Presses the chart's key for copying, and returns what the page puts on the clipboard.
    fn copy_chart(&self) -> String {
        self.evaluate("navigator.clipboard.writeText = async text => { document.getElementById('message').textContent = text; }, 0");
        self.press("c").says("series,");
        self.evaluate("document.getElementById('message').textContent").as_str().unwrap().to_owned()
    }

    #[track_caller]
    fn says(&self, words: &str) -> &Self {
        let (started, script) = (
            Instant::now(),
            "[document.title, location.search, document.getElementById('message').textContent].join(' ')",
        );
        loop {
            let said = self.evaluate(script);
            if said.as_str().unwrap().contains(words) {
                return self;
            }
            assert!(started.elapsed() < Duration::from_secs(180), "it says {said}, and not {words}");
            std::thread::sleep(Duration::from_millis(50));
        }
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = client().delete(&self.0).call();
    }
}

fn problem(model: &str, settings: &[&str]) -> Problem {
    let (_, mut problem) = siren_gallery::models().into_iter().find(|(name, _)| *name == model).unwrap();
    for (name, value) in settings.iter().filter_map(|setting| setting.split_once('=')) {
        problem.set_text(name, value).unwrap();
    }
    problem
}

fn native_digest(model: &str, settings: &[&str], steps: u64) -> String {
    let mut run = Run::steps(steps).seed(7).init(problem(model, settings)).unwrap();
    while run.step().unwrap() {}
    format!("finished, step {steps}, t = {steps}, digest {:016x}", run.digest())
}

/// The times and values of one series in a copied chart.
fn series(copied: &str, name: &str) -> Vec<[f64; 2]> {
    let rows = copied.lines().map(|line| Vec::from_iter(line.split(','))).filter(|row| row[0] == name);
    rows.map(|row| [row[1], row[2]].map(|number| number.parse().unwrap())).collect()
}

/// The times and values of one column of the CSV file that a native run of a small `sir` writes.
fn native_series(folder: &Path, name: &str) -> Vec<[f64; 2]> {
    let (run, file) = (Run::steps(300).seed(7), folder.join("native.csv"));
    Study::new(problem("sir", &["width=50"]), run).write(&file).unwrap();
    let table = std::fs::read_to_string(file).unwrap();
    let mut rows = table.lines().map(|line| Vec::from_iter(line.split(',')));
    let header = rows.next().unwrap();
    let columns = ["t", name].map(|name| header.iter().position(|it| it.rsplit('.').next() == Some(name)).unwrap());
    rows.map(|row| columns.map(|k| row[k].parse().unwrap())).collect()
}

#[test]
fn the_page_answers_its_controls_and_has_the_native_digests() {
    if std::env::var_os("SIREN_TEST_VIEWERS").is_none() {
        return eprintln!("skipped: with chromedriver and the wasm32 target installed, set SIREN_TEST_VIEWERS=1");
    }
    let (folder, mut build) = (tempfile::tempdir().unwrap(), Command::new(env!("CARGO_BIN_EXE_siren-web")));
    build.args(["--dev", "-p", "siren-gallery", "--port", "0", "--out"]).arg(folder.path());
    build.args(["--no-default-features", "--pictures=../docs/images"]);
    // The page takes longer to build than to run.
    build.args(["siren", "siren-gallery"].map(|name| format!("--config=profile.dev.package.{name}.opt-level=1")));
    // If the usual toolchain lacks the target, `SIREN_WASM_PATH` is a `PATH` with a toolchain that has it.
    let (_server, site) = start(build.envs(std::env::var_os("SIREN_WASM_PATH").map(|path| ("PATH", path))), "Open ");
    std::fs::write(folder.path().join("secret"), "").unwrap();
    assert_eq!(client().get(format!("{site}secret")).call().unwrap().status(), 404);

    let (_driver, port) = start(Command::new("chromedriver").arg("--port=0"), "successfully on port ");
    let browser = Browser::new(&port, 1);

    let (start, step, restart, new_seed, slowest, fastest) = (40, 120, 200, 280, 330, 486);
    browser.open(format!("{site}?model=life&set=width=50&set=height=50&steps=3000&seed=7&paused=true&utm_source=x"));
    browser.says("life: paused, step 0,").click(step).says("paused, step 1,");
    browser.click(slowest).click(start).says("running, step 3,").click(start).says("paused");
    browser.click(restart).says("paused, step 0,").click(fastest).click(start);
    browser.says(&native_digest("life", &["width=50", "height=50"], 3000));

    browser.open(format!("{site}?model=flu&steps=1&paused")).says("paused, step 0,").click(step).says("finished");
    browser.click_at(640, 400).press("s").click(restart).says("paused, step 0,");
    browser.click(new_seed).says("?model=flu&steps=1&paused=&seed=");
    browser.open(format!("{site}?help")).says("set a parameter");
    browser.open(format!("{site}?model=sir&width=200")).says("write `set=width=200`");
    assert_eq!(browser.evaluate("document.getElementById('name').textContent"), "sir");
    let card = "document.querySelector('#models a[href=\"?model=virus\"] img').src";
    assert_eq!(client().get(browser.evaluate(card).as_str().unwrap()).call().unwrap().status(), 200);

    for (model, settings) in [("life", &[][..]), ("sir", &[]), ("boids", &["count=3001"])] {
        let sets: String = settings.iter().map(|setting| format!("&set={setting}")).collect();
        browser.open(format!("{site}?model={model}&steps=100&seed=7{sets}")).says(&native_digest(model, settings, 100));
    }

    let full_speed = 600;
    browser.open(format!("{site}?model=sir&set=width=50&steps=300&seed=7&paused")).says("paused, step 0,");
    browser.click(full_speed).click(start).says("finished");
    assert_eq!(series(&browser.copy_chart(), "infected"), native_series(folder.path(), "infected"));

    browser.open(format!("{site}?model=%3Cb%3Eliff")).says("there is no model `<b>liff`");
    drop(browser);

    let (phone, screen) =
        (Browser::new(&port, 2), json!({ "width": 390, "height": 844, "deviceScaleFactor": 2, "mobile": true }));
    phone.post("/goog/cdp/execute", json!({ "cmd": "Emulation.setDeviceMetricsOverride", "params": screen }));
    phone.open(format!("{site}?model=sir&set=width=50&steps=20&seed=7&paused")).says("paused, step 0,").click(start);
    phone.says(&native_digest("sir", &["width=50"], 20));
    assert_eq!(phone.evaluate("document.getElementById('siren').width"), 780);
}
