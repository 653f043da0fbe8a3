//! The csv-core crate's reader, given one line at a time.

use std::ffi::c_char;
use std::mem::take;
use std::ptr::null_mut;

use csv_core::{ReadFieldResult, Reader, ReaderBuilder};
use serde_json::json;

use crate::{from_c, to_c};

struct Rows {
    reader: Reader,
    cell: Vec<u8>,
    cells: Vec<String>,
    inside_cell: bool,
}

#[no_mangle]
extern "C" fn surefoot_csv_new(separator: u8) -> Box<Rows> {
    Box::new(Rows {
        reader: ReaderBuilder::new().delimiter(separator).build(),
        cell: Vec::new(),
        cells: Vec::new(),
        inside_cell: false,
    })
}

#[no_mangle]
unsafe extern "C" fn surefoot_csv_push(
    rows: &mut Rows,
    line: *const u8,
    size: usize,
) -> *mut c_char {
    let mut rest = from_c(line, size);
    let mut buffer = [0; 4096];
    while !rest.is_empty() {
        // People type a space between the separator and the opening quote.
        if !rows.inside_cell {
            let spaces = rest.iter().take_while(|&&byte| byte == b' ').count();
            if rest.get(spaces) == Some(&b'"') {
                rest = &rest[spaces..];
            }
        }
        let (result, read, written) = rows.reader.read_field(rest, &mut buffer);
        rest = &rest[read..];
        rows.cell.extend_from_slice(&buffer[..written]);
        rows.inside_cell = true;
        if let ReadFieldResult::Field { record_end } = result {
            rows.inside_cell = false;
            let cell = take(&mut rows.cell);
            rows.cells.push(String::from_utf8_lossy(&cell).into_owned());
            if record_end {
                return to_c(&json!(take(&mut rows.cells)).to_string());
            }
        }
    }
    null_mut()
}

#[no_mangle]
extern "C" fn surefoot_csv_free(_rows: Box<Rows>) {}
