//! Special functions, so that a p-value needs no SciPy.

use pyo3::prelude::*;
use special::Beta;

#[pyfunction]
fn incomplete_beta(x: f64, a: f64, b: f64) -> f64 {
    let in_domain = (0.0..=1.0).contains(&x) && a > 0.0 && b > 0.0 && (a + b).is_finite();
    if in_domain { x.inc_beta(a, b, a.ln_beta(b)) } else { f64::NAN }
}

#[pyfunction]
fn inverse_incomplete_beta(share: f64, a: f64, b: f64) -> f64 {
    // Beyond this bound the crate's Newton step overflows, and it never returns.
    let in_domain = (0.0..=1.0).contains(&share) && a > 0.0 && b > 0.0 && a + b <= 1e6;
    if in_domain { share.inv_inc_beta(a, b, a.ln_beta(b)) } else { f64::NAN }
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(inverse_incomplete_beta, module)?)?;
    module.add_function(wrap_pyfunction!(incomplete_beta, module)?)
}
