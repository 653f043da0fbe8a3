//! Image files to pixels, turned as their Exif data says.

use std::io::Cursor;
use std::panic::catch_unwind;
use std::slice::from_raw_parts_mut;

use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageReader, ImageResult};

use crate::{from_c, Sink};

fn open(bytes: &[u8]) -> ImageResult<(impl ImageDecoder + '_, Orientation)> {
    let mut decoder = ImageReader::new(Cursor::new(bytes))
        .with_guessed_format()?
        .into_decoder()?;
    let orientation = decoder.orientation().unwrap_or(Orientation::NoTransforms);
    Ok((decoder, orientation))
}

unsafe fn or_fault<T>(result: std::thread::Result<ImageResult<T>>, fault: &Sink) -> Option<T> {
    match result {
        Ok(Ok(value)) => return Some(value),
        Ok(Err(error)) => fault.put(error.to_string().as_bytes()),
        Err(_) => fault.put(b"its decoder failed"),
    }
    None
}

#[no_mangle]
unsafe extern "C" fn surefoot_is_image(bytes: *const u8, size: usize) -> bool {
    image::guess_format(from_c(bytes, size)).is_ok_and(|format| format.reading_enabled())
}

#[no_mangle]
unsafe extern "C" fn surefoot_image_size(
    bytes: *const u8,
    size: usize,
    sides: *mut [u32; 2],
    fault: Sink,
) -> bool {
    use Orientation::{Rotate270, Rotate270FlipH, Rotate90, Rotate90FlipH};
    let bytes = from_c(bytes, size);
    let result = catch_unwind(|| {
        let (decoder, orientation) = open(bytes)?;
        let (width, height) = decoder.dimensions();
        Ok(match orientation {
            Rotate90 | Rotate270 | Rotate90FlipH | Rotate270FlipH => [height, width],
            _ => [width, height],
        })
    });
    or_fault(result, &fault)
        .map(|found| *sides = found)
        .is_some()
}

/// What is transparent becomes white.
#[no_mangle]
unsafe extern "C" fn surefoot_image_pixels(
    bytes: *const u8,
    size: usize,
    rgb: *mut u8,
    rgb_size: usize,
    fault: Sink,
) -> bool {
    let bytes = from_c(bytes, size);
    let result = catch_unwind(|| {
        let (decoder, orientation) = open(bytes)?;
        let mut image = DynamicImage::from_decoder(decoder)?;
        image.apply_orientation(orientation);
        Ok(image.into_rgba8())
    });
    let Some(image) = or_fault(result, &fault) else {
        return false;
    };
    for (to, from) in from_raw_parts_mut(rgb, rgb_size)
        .chunks_exact_mut(3)
        .zip(image.pixels())
    {
        for (channel, value) in to.iter_mut().zip(from.0) {
            *channel = 255 - (u16::from(255 - value) * u16::from(from.0[3]) / 255) as u8;
        }
    }
    true
}
