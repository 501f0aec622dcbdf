#![allow(dead_code, reason = "each test program uses a part of this")]

use mirtv_ir::{File, Function, ParseError, print};

pub const AARCH64: &str = include_str!("../samples/aarch64.mir");
pub const AMDGPU: &str = include_str!("../samples/amdgpu.mir");
pub const ARM: &str = include_str!("../samples/arm.mir");
pub const SAMPLES: [&str; 3] = [AARCH64, AMDGPU, ARM];

pub fn try_parse(text: &str) -> Result<(File<'_>, Vec<Function>), ParseError> {
    let file = File::parse(text)?;
    let functions = file.functions.iter().map(|function| function.parse(&file.module)).collect::<Result<_, _>>()?;
    Ok((file, functions))
}

pub fn functions(text: &str) -> Vec<Function> {
    try_parse(text).unwrap().1
}

pub fn reprint(text: &str) -> String {
    let (file, functions) = try_parse(text).unwrap();
    print(&file, &functions)
}

/// A file of one function, in which `body` starts on line 4, column 3.
pub fn with_body(body: &str) -> String {
    format!("---\nname: f\nbody: |\n  {}\n...\n", body.replace('\n', "\n  "))
}

pub fn without_lines(mut functions: Vec<Function>) -> Vec<Function> {
    for function in &mut functions {
        function.line = 0;
        function.blocks.iter_mut().flat_map(|block| &mut block.instructions).for_each(|it| it.line = 0);
    }
    functions
}
