fn main() {
    for path in std::env::args().skip(1) {
        let text = std::fs::read_to_string(&path).unwrap();
        match mirtv_ir::File::parse(&text) {
            Err(e) => println!("{path}:{e}"),
            Ok(file) => {
                if let Some(e) = file.functions.iter().find_map(|f| f.parse(&file.module).err()) {
                    println!("{path}:{e}")
                }
            }
        }
    }
}
