//! A fault of the selector is found, and shown in terms of the LLVM IR.

use crate::folder::{AARCH64, Folder, module, outcome};

/// llc 22 selects `fnmadd`, which gives the other zero where the product and the addend cancel.
const NEGATED_FMA: &str = r#"define double @f(double %a, double %b, double %c) !dbg !3 {
  %sum = call double @llvm.fma.f64(double %a, double %b, double %c), !dbg !5
  %negated = fneg double %sum, !dbg !5
  ret double %negated, !dbg !5
}
!llvm.module.flags = !{!0}
!llvm.dbg.cu = !{!1}
!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = distinct !DICompileUnit(language: DW_LANG_C11, file: !2, emissionKind: LineTablesOnly)
!2 = !DIFile(filename: "negate.c", directory: "")
!3 = distinct !DISubprogram(name: "f", file: !2, line: 6, type: !4, spFlags: DISPFlagDefinition, unit: !1)
!4 = !DISubroutineType(types: !{})
!5 = !DILocation(line: 7, column: 12, scope: !3)
"#;

fn selection(function: &str) -> serde_json::Value {
    let folder = Folder::new();
    folder.write("input.ll", &module(AARCH64, function));
    folder.mirtv("pipeline", "input.ll --llc=llc-22 -- -stop-after=finalize-isel").remove(0)
}

#[test]
fn a_refutation_names_the_selector_both_instructions_and_the_source_line() {
    let record = selection(NEGATED_FMA);
    assert_eq!(outcome(&record), "refuted value", "{record}");
    assert!(record["pass"] == "aarch64-isel" && record["first_guilty"] == true, "{record}");
    let example = &record["counterexample"];
    let instruction = |side: &str| example[side]["instruction"].as_str().unwrap();
    assert!(["@llvm.fma.f64(", "fneg double"].iter().any(|part| instruction("before").contains(part)), "{example}");
    assert!(instruction("after").contains("FNMADDDrrr"), "{example}");
    assert!(example["notes"].to_string().contains("compiled from negate.c:7."), "{example}");
}

#[test]
fn without_the_negation_the_selection_is_proved() {
    let record = selection(&NEGATED_FMA.replace("ret double %negated", "ret double %sum"));
    assert_eq!(outcome(&record), "proved", "{record}");
}
