//! One of several parts of a run, for machines that do not talk to each other.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// `K/N`: the Kth of N parts, counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) struct Shard {
    pub number: u32,
    pub count: u32,
}

impl Shard {
    pub fn is_whole(self) -> bool {
        self.count == 1
    }

    /// Every number belongs to exactly one of the N shards, and consecutive ones go round them in turn.
    pub fn contains(self, key: u64) -> bool {
        key % u64::from(self.count) == u64::from(self.number - 1)
    }

    /// Depends on the name alone, so that other work may come and go, and is the same on every machine.
    pub fn contains_name(self, name: &str) -> bool {
        let hash = blake3::hash(name.as_bytes());
        self.contains(hash.as_bytes()[..8].iter().fold(0, |key, &byte| key << 8 | u64::from(byte)))
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Shard, String> {
        let parts = text.split_once('/').and_then(|(number, count)| Some((number.parse().ok()?, count.parse().ok()?)));
        match parts {
            Some((number, count)) if (1..=count).contains(&number) => Ok(Shard { number, count }),
            _ => Err("expected K/N with K from 1 to N, such as 2/8".into()),
        }
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}/{}", self.number, self.count)
    }
}

impl TryFrom<String> for Shard {
    type Error = String;

    fn try_from(text: String) -> Result<Shard, String> {
        text.parse()
    }
}

impl From<Shard> for String {
    fn from(shard: Shard) -> String {
        shard.to_string()
    }
}
