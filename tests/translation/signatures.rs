//! Random signatures, as llc passes them. If its code is refuted, the convention here puts some value elsewhere, and
//! would prove code that does not work with llc's. `MIRTV_SEED` and `MIRTV_FUNCTIONS` ask for others and for more.

use std::fmt::Write;

use crate::folder::{Folder, module, outcome};

const TARGETS: [(&str, &str); 8] = [
    ("thumbv7k-apple-watchos", "+neon,+vfp4"),
    ("armv7-unknown-netbsd", "+neon,+vfp3"),
    ("aarch64-unknown-linux-gnu", ""),
    ("arm64-apple-macos13", ""),
    ("armv7a-unknown-linux-gnueabihf", "+neon,+vfp3"),
    ("thumbv7a-unknown-linux-gnueabi", "+neon,+vfp3"),
    ("thumbv7em-unknown-none-eabihf", "+vfp4d16sp,-neon"),
    ("armv7-apple-ios", "+neon,+vfp3"),
];
const SCALARS: &str = "i1 i8 i16 i32 i32 i64 i64 ptr ptr float float double double i128 half i24 i48 i96";
const VECTORS: [&str; 6] = ["<2 x i32>", "<4 x i32>", "<4 x float>", "<2 x double>", "<8 x i8>", "<8 x i32>"];
/// What C leaves of an argument that matches a `...`.
const PROMOTED: [&str; 8] = ["i32", "i64", "ptr", "double", "[2 x i64]", "[2 x double]", "<4 x i32>", "i128"];

struct Generator(fastrand::Rng);

impl Generator {
    fn pick<'t>(&mut self, choices: &[&'t str]) -> &'t str {
        choices[self.0.usize(..choices.len())]
    }

    fn ty(&mut self, depth: u32) -> String {
        match self.0.u32(..if depth > 1 { 7 } else { 10 }) {
            0..6 => self.pick(&SCALARS.split(' ').collect::<Vec<_>>()).into(),
            6 => self.pick(&VECTORS).into(),
            7 | 8 => format!("[{} x {}]", self.0.u32(1..=4), self.ty(depth + 1)),
            _ => format!("{{{}}}", (0..self.0.u32(1..=3)).map(|_| self.ty(depth + 1)).collect::<Vec<_>>().join(", ")),
        }
    }

    /// Its type, and its attributes.
    fn parameter(&mut self) -> [String; 2] {
        let ty = self.ty(0);
        let attributes = match (ty.as_str(), self.0.u32(..3)) {
            ("i1" | "i8" | "i16", 1..) => self.pick(&["zeroext", "signext"]).into(),
            ("ptr", 0) => format!("byval([{} x i32]) align {}", self.0.u32(1..=6), self.pick(&["4", "8"])),
            _ => String::new(),
        };
        [ty, attributes]
    }

    /// A function that stores all that it is given, and one that calls another with what it loads.
    fn functions(&mut self, number: u64) -> String {
        let parameters: Vec<_> = (0..self.0.u32(1..=12)).map(|_| self.parameter()).collect();
        let (result, convention) = (self.ty(0), self.pick(&["ccc", "ccc", "ccc", "fastcc"]));
        let is_variadic = convention == "ccc" && self.0.u32(..4) == 0;
        let further =
            (0..if is_variadic { self.0.u32(1..=6) } else { 0 }).map(|_| [self.pick(&PROMOTED).into(), String::new()]);
        let arguments: Vec<_> = parameters.iter().cloned().chain(further).collect();
        let list = |all: &[[String; 2]]| {
            let named = all.iter().enumerate().map(|(index, [ty, attributes])| format!("{ty} {attributes} %v{index}"));
            named.collect::<Vec<_>>().join(", ")
        };
        let slot = |index: usize| format!("ptr getelementptr ([512 x i8], ptr @slots, i32 {index})");
        let (mut stores, mut loads) = (String::new(), String::new());
        for (index, [ty, attributes]) in arguments.iter().enumerate() {
            _ = writeln!(loads, "%v{index} = load {ty}, {}", slot(index + 1));
            if attributes.starts_with("byval") {
                _ = writeln!(stores, "%w{index} = load i32, ptr %v{index}\nstore i32 %w{index}, {}", slot(index + 1));
            } else if index < parameters.len() {
                _ = writeln!(stores, "store {ty} %v{index}, {}", slot(index + 1));
            }
        }
        let dots = if is_variadic { ", ..." } else { "" };
        let types = parameters.iter().map(|[ty, _]| ty.as_str()).collect::<Vec<_>>().join(", ");
        let (own, given) = (list(&parameters), list(&arguments));
        format!(
            "define {convention} {result} @callee{number}({own}{dots}) #0 {{\n\
            %r = load {result}, ptr @slots\n{stores}ret {result} %r\n}}\n\
            define void @caller{number}(ptr %f) #0 {{\n{loads}%r = call {convention} {result} ({types}{dots}) %f({given})\n\
            store {result} %r, ptr @slots\nret void\n}}\n"
        )
    }
}

#[test]
fn llc_passes_random_signatures_as_the_conventions_say() {
    let setting = |name, default| std::env::var(name).map_or(default, |text| text.parse::<u64>().unwrap());
    let (seed, count) = (setting("MIRTV_SEED", 0), setting("MIRTV_FUNCTIONS", 10));
    let (mut faults, mut proved, mut total) = (Vec::new(), 0, 0);
    for (triple, features) in TARGETS {
        let (folder, mut generator) = (Folder::new(), Generator(fastrand::Rng::with_seed(seed)));
        let functions: Vec<_> = (0..count).map(|number| generator.functions(number)).collect();
        let shared = format!(
            "@slots = global [20 x [512 x i8]] zeroinitializer, align 32\nattributes #0 = {{ \"target-features\"=\"{features}\" }}\n"
        );
        folder.write("input.ll", &module(triple, &(shared + &functions.concat())));
        folder.llvm("llc", "input.ll -stop-after=finalize-isel -o output.mir");
        for (record, place) in folder.mirtv_within(150, "verify", "input.ll output.mir").iter().zip(0..) {
            (proved, total) = (proved + u32::from(record["verdict"] == "proved"), total + 1);
            if ["refuted", "error"].iter().any(|verdict| record["verdict"] == *verdict) {
                let header = functions[place / 2].lines().next().unwrap();
                faults.push(format!(
                    "{triple} {}: {} ({}) {header}",
                    record["function"],
                    outcome(record),
                    record["reason"]
                ));
            }
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert!(5 * proved > 2 * total, "{proved} of {total} are proved");
}
