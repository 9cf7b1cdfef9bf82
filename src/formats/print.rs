//! Rows as bytes to write.

/// Each number is the shortest decimal that reads back as the same float32.
pub fn text_rows(keys: Option<&[&[u8]]>, values: &[f32], dim: usize, separator: u8) -> Vec<u8> {
    let (mut text, mut digits) = (Vec::with_capacity(values.len() * 13), ryu::Buffer::new());
    for (index, row) in values.chunks_exact(dim).enumerate() {
        if let Some(keys) = keys {
            text.extend_from_slice(keys[index]);
            text.push(separator);
        }
        for &value in row {
            text.extend_from_slice(digits.format(value).as_bytes());
            text.push(separator);
        }
        text.pop();
        text.push(b'\n');
    }
    text
}

/// Rows end with a newline, as in word2vec.c: some readers need it, and the rest skip it.
pub fn binary_rows(keys: &[&[u8]], values: &[f32], dim: usize) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(values.len() * 4 + keys.len() * 16);
    for (key, row) in keys.iter().zip(values.chunks_exact(dim)) {
        bytes.extend_from_slice(key);
        bytes.push(b' ');
        bytes.extend(row.iter().flat_map(|value| value.to_le_bytes()));
        bytes.push(b'\n');
    }
    bytes
}
