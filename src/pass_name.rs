//! The names of llc's passes, as llc's flags and `--pass` spell them.

use std::fmt;

use serde::{Deserialize, Serialize};

/// `NAME` for every run of a pass, or `NAME,N` for the run that has N others before it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub(crate) struct PassName {
    pub pass: String,
    instance: Option<u32>,
}

/// What llc's flags call one run of a pass.
pub(crate) fn run_name(pass: &str, instance: u32) -> String {
    PassName { pass: pass.into(), instance: (instance > 0).then_some(instance) }.to_string()
}

impl PassName {
    /// Whether it stands for the run that has this [`run_name`].
    pub fn selects(&self, run: &str) -> bool {
        let run = PassName::from(run.to_owned());
        self.pass == run.pass && self.instance.is_none_or(|instance| instance == run.instance.unwrap_or(0))
    }
}

impl From<String> for PassName {
    fn from(name: String) -> PassName {
        match name.rsplit_once(',').map(|(pass, number)| (pass, number.parse())) {
            Some((pass, Ok(instance))) => PassName { pass: pass.into(), instance: Some(instance) },
            _ => PassName { pass: name, instance: None },
        }
    }
}

impl From<PassName> for String {
    fn from(name: PassName) -> String {
        name.to_string()
    }
}

impl fmt::Display for PassName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.pass)?;
        self.instance.map_or(Ok(()), |instance| write!(f, ",{instance}"))
    }
}
