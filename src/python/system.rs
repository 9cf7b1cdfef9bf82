//! What this process may use, container limits included.

use pyo3::prelude::*;
use sysinfo::System;

use crate::math::simd::Kernel;

#[pyfunction]
fn usable_cpus() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

#[pyfunction]
fn usable_memory() -> u64 {
    let mut system = System::new();
    system.refresh_memory();
    system.cgroup_limits().map_or(system.total_memory(), |limits| limits.total_memory)
}

#[pyfunction]
fn kernel_name() -> PyResult<&'static str> {
    Ok(Kernel::choose()?.name())
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(usable_cpus, module)?)?;
    module.add_function(wrap_pyfunction!(usable_memory, module)?)?;
    module.add_function(wrap_pyfunction!(kernel_name, module)?)
}
