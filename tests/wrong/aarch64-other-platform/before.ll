target triple = "aarch64-unknown-linux-android"
define void @f(ptr %p) {
 %v0 = load volatile i64, ptr %p
 %v1 = load volatile i64, ptr %p
 %v2 = load volatile i64, ptr %p
 %v3 = load volatile i64, ptr %p
 %v4 = load volatile i64, ptr %p
 %v5 = load volatile i64, ptr %p
 %v6 = load volatile i64, ptr %p
 %v7 = load volatile i64, ptr %p
 %v8 = load volatile i64, ptr %p
 %v9 = load volatile i64, ptr %p
 %v10 = load volatile i64, ptr %p
 %v11 = load volatile i64, ptr %p
 %v12 = load volatile i64, ptr %p
 %v13 = load volatile i64, ptr %p
 %v14 = load volatile i64, ptr %p
 %v15 = load volatile i64, ptr %p
 %v16 = load volatile i64, ptr %p
 %v17 = load volatile i64, ptr %p
 %v18 = load volatile i64, ptr %p
 %v19 = load volatile i64, ptr %p
 %v20 = load volatile i64, ptr %p
 %v21 = load volatile i64, ptr %p
 %v22 = load volatile i64, ptr %p
 %v23 = load volatile i64, ptr %p
 %v24 = load volatile i64, ptr %p
 %v25 = load volatile i64, ptr %p
 store volatile i64 %v0, ptr %p
 store volatile i64 %v1, ptr %p
 store volatile i64 %v2, ptr %p
 store volatile i64 %v3, ptr %p
 store volatile i64 %v4, ptr %p
 store volatile i64 %v5, ptr %p
 store volatile i64 %v6, ptr %p
 store volatile i64 %v7, ptr %p
 store volatile i64 %v8, ptr %p
 store volatile i64 %v9, ptr %p
 store volatile i64 %v10, ptr %p
 store volatile i64 %v11, ptr %p
 store volatile i64 %v12, ptr %p
 store volatile i64 %v13, ptr %p
 store volatile i64 %v14, ptr %p
 store volatile i64 %v15, ptr %p
 store volatile i64 %v16, ptr %p
 store volatile i64 %v17, ptr %p
 store volatile i64 %v18, ptr %p
 store volatile i64 %v19, ptr %p
 store volatile i64 %v20, ptr %p
 store volatile i64 %v21, ptr %p
 store volatile i64 %v22, ptr %p
 store volatile i64 %v23, ptr %p
 store volatile i64 %v24, ptr %p
 store volatile i64 %v25, ptr %p
 ret void
}
