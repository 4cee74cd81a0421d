//! Chromium, driven through chromedriver.

use std::io::{BufRead, BufReader};

use camino::Utf8Path;
use reqwest::Method;
use serde_json::{Value, json};

pub const TAB: &str = "\u{e004}";
pub const ENTER: &str = "\u{e007}";
pub const ESCAPE: &str = "\u{e00c}";
pub const UP: &str = "\u{e013}";
pub const RIGHT: &str = "\u{e014}";
pub const DOWN: &str = "\u{e015}";

pub struct Browser {
    driver: duct::ReaderHandle,
    /// The address of the driver, and then of its session.
    address: String,
    runtime: tokio::runtime::Runtime,
    client: reqwest::Client,
}

impl Browser {
    pub fn start() -> Self {
        let driver = duct::cmd!("chromedriver", "--port=0").stderr_null().unchecked().reader();
        let driver = driver.expect("chromedriver is needed (Debian's chromium-driver)");
        let port = BufReader::new(&driver).lines().find_map(|line| {
            Some(line.ok()?.split_once("successfully on port ")?.1.replace('.', ""))
        });
        let mut browser = Self {
            address: format!("http://127.0.0.1:{}", port.expect("chromedriver names its port")),
            driver,
            runtime: tokio::runtime::Runtime::new().unwrap(),
            client: client(),
        };
        // Chromium's sandbox does not start as root, and CI runs as root. No host name resolves,
        // so the page must work offline.
        let args = [
            "--headless",
            "--no-sandbox",
            "--disable-dev-shm-usage",
            "--host-resolver-rules=MAP * ~NOTFOUND",
        ];
        let wanted = json!({ "goog:chromeOptions": { "args": args } });
        let session =
            browser.post("/session", json!({ "capabilities": { "alwaysMatch": wanted } }));
        browser.address += &format!("/session/{}", session["sessionId"].as_str().unwrap());
        browser
    }

    fn request(&self, method: Method, path: &str, body: Value) -> reqwest::Result<String> {
        let request = self.client.request(method, format!("{}{path}", self.address));
        self.runtime.block_on(async { request.body(body.to_string()).send().await?.text().await })
    }

    #[track_caller]
    fn post(&self, path: &str, body: Value) -> Value {
        let answer = self.request(Method::POST, path, body).unwrap();
        let mut answer: Value = serde_json::from_str(&answer).unwrap();
        assert!(answer["value"].get("error").is_none(), "{answer}");
        answer["value"].take()
    }

    /// Loads the file anew.
    pub fn open(&self, file: &Utf8Path, hash: &str) {
        for url in ["about:blank".to_owned(), format!("file://{file}{hash}")] {
            self.post("/url", json!({ "url": url }));
        }
        self.wait_for("document.querySelector('#shown').textContent");
    }

    /// The value of a JavaScript expression, once the page has drawn what was pending.
    #[track_caller]
    pub fn eval(&self, expression: &str) -> Value {
        let script = format!(
            "const frame = () => new Promise(requestAnimationFrame);
             return frame().then(frame).then(() => {expression})"
        );
        self.post("/execute/sync", json!({ "script": script, "args": [] }))
    }

    /// The text of the first element that matches, folded parts included.
    #[track_caller]
    pub fn text(&self, selector: &str) -> String {
        let text = self.eval(&format!("document.querySelector('{selector}').textContent"));
        text.as_str().unwrap().to_owned()
    }

    /// The text of each element that matches.
    #[track_caller]
    pub fn texts(&self, selector: &str) -> Vec<String> {
        let all =
            format!("[...document.querySelectorAll('{selector}')].map((it) => it.textContent)");
        serde_json::from_value(self.eval(&all)).unwrap()
    }

    /// Waits until a JavaScript expression is true. WebDriver gives up after 30 seconds.
    #[track_caller]
    pub fn wait_for(&self, expression: &str) {
        let poll = format!("const poll = () => ({expression}) ? done() : setTimeout(poll, 10);");
        self.eval(&format!("new Promise((done) => {{ {poll} poll(); }})"));
    }

    /// Types into the element, in place of what it held.
    pub fn fill(&self, selector: &str, text: &str) {
        self.eval(&format!("document.querySelector('{selector}').select()"));
        self.eval(&format!("document.querySelector('{selector}').focus()"));
        self.press(&Vec::from_iter(text.split_inclusive(|_| true)));
    }

    pub fn count(&self, selector: &str) -> Value {
        self.eval(&format!("document.querySelectorAll('{selector}').length"))
    }

    pub fn click(&self, selector: &str) {
        let found = self.post("/element", json!({ "using": "css selector", "value": selector }));
        let id = found.as_object().unwrap().values().next().unwrap().as_str().unwrap();
        self.post(&format!("/element/{id}/click"), json!({}));
    }

    pub fn press(&self, keys: &[&str]) {
        let strokes = keys.iter().flat_map(|key| {
            ["keyDown", "keyUp"].map(|action| json!({ "type": action, "value": key }))
        });
        let keyboard = json!({ "type": "key", "id": "keys", "actions": Vec::from_iter(strokes) });
        self.post("/actions", json!({ "actions": [keyboard] }));
    }

    pub fn prefer(&self, scheme: &str) {
        let params = json!({ "features": [{ "name": "prefers-color-scheme", "value": scheme }] });
        self.post(
            "/goog/cdp/execute",
            json!({ "cmd": "Emulation.setEmulatedMedia", "params": params }),
        );
    }

    /// Shows pages as a screen of this width does. Below 600 pixels it is a phone's.
    pub fn set_width(&self, width: u32) {
        let params =
            json!({ "width": width, "height": 800, "deviceScaleFactor": 1, "mobile": width < 600 });
        self.post(
            "/goog/cdp/execute",
            json!({ "cmd": "Emulation.setDeviceMetricsOverride", "params": params }),
        );
    }

    /// Script errors, refused requests and the like.
    pub fn logged_errors(&self) -> Value {
        self.post("/se/log", json!({ "type": "browser" }))
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        self.request(Method::DELETE, "", json!({})).ok();
        self.driver.kill().ok();
    }
}

fn client() -> reqwest::Client {
    // reqwest wants a TLS provider even for plain HTTP.
    #[expect(deprecated)]
    rustls::crypto::ring::default_provider().install_default().ok();
    reqwest::Client::builder().no_proxy().build().unwrap()
}
