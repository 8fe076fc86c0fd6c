//! Draws the Mandelbrot set: `mandelbrot [FILE]`. The default file is `mandelbrot.png`.

use warpwright::prelude::*;

const WIDTH: usize = 480;
const HEIGHT: usize = 360;

/// The step at which the orbit of `c` leaves the disc of radius 2, if it does.
#[device]
fn escape_time(c: (f64, f64), limit: u32) -> Option<u32> {
    let (mut re, mut im) = (0.0, 0.0);
    for step in 0..limit {
        if re * re + im * im > 4.0 {
            return Some(step);
        }
        (re, im) = (re * re - im * im + c.0, 2.0 * re * im + c.1);
    }
    None
}

#[kernel]
fn draw(image: &mut [[u8; 3]], limit: u32) {
    let (x, y) = (ABSOLUTE_POS_X, ABSOLUTE_POS_Y);
    if x >= WIDTH || y >= HEIGHT {
        return;
    }
    let scale = 3.2 / WIDTH as f64;
    let c = (x as f64 * scale - 2.2, (y as f64 - HEIGHT as f64 / 2.0) * scale);
    image[y * WIDTH + x] = match escape_time(c, limit) {
        None => [0, 0, 0],
        Some(step) => {
            let shade = (step as f32 / limit as f32).sqrt();
            [shade * shade, shade, 0.25 + shade].map(|channel| (channel * 255.0) as u8)
        }
    };
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let device = Device::any()?;
    let mut image = device.uninit([HEIGHT, WIDTH])?;
    draw::launch(&device, Grid::covering_with([WIDTH, HEIGHT], [16, 16]), &mut image, 64)?;
    let pixels = image.to_vec()?;

    let path = std::env::args().nth(1).unwrap_or("mandelbrot.png".into());
    let mut encoder = png::Encoder::new(std::fs::File::create(&path)?, WIDTH as u32, HEIGHT as u32);
    encoder.set_color(png::ColorType::Rgb);
    encoder.write_header()?.write_image_data(pixels.as_flattened())?;

    let inside = pixels.iter().filter(|pixel| **pixel == [0; 3]).count();
    println!("wrote {path}, with {inside} pixels inside the set, on {device}");
    Ok(())
}
