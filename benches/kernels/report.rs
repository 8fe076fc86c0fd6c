//! The table of results.

use crate::harness::Timing;

/// Prints a row for each kernel, and then the mean and the worst of checked time over CUDA C's.
pub fn print_table(title: &str, rows: &[(&str, Timing)]) {
    let ratio = |timing: &Timing| timing.checked_micros / timing.cuda_micros;
    let Some((worst_name, worst)) = rows.iter().max_by(|a, b| ratio(&a.1).total_cmp(&ratio(&b.1))) else {
        return;
    };
    println!("\n{title}\n");
    println!("| Kernel         | Checked, us | Unchecked, us | CUDA C, us | Ratio | Registers | In CUDA C |");
    println!("|----------------|------------:|--------------:|-----------:|------:|----------:|----------:|");
    for (name, timing) in rows {
        println!(
            "| {name:14} | {:11.1} | {:13.1} | {:10.1} | {:5.2} | {:9} | {:9} |",
            timing.checked_micros,
            timing.unchecked_micros,
            timing.cuda_micros,
            ratio(timing),
            timing.checked_registers,
            timing.cuda_registers,
        );
    }
    let mean = (rows.iter().map(|(_, timing)| ratio(timing).ln()).sum::<f64>() / rows.len() as f64).exp();
    println!("\nChecked over CUDA C: geometric mean {mean:.3}, worst {:.3} ({worst_name})", ratio(worst));
}
