# Each target makes its own environment. All that they need is Python 3.10 or later, and Rust.
PYTHON ?= python3
SCRIPTS := $(if $(filter Windows_NT,$(OS)),Scripts,bin)
DEMO := .venv-demo/$(SCRIPTS)
DEV := .venv/$(SCRIPTS)

# Clippy, the Rust tests and the tested extension share one profile and one set of features, so that
# each dependency is compiled once. PyO3 alone gets another feature outside maturin, or the two
# would take turns to rebuild it for their different environments.
PROFILE ?= checks
CARGO_FLAGS := --locked --features python,pyo3/extension-module
CARGO := PYO3_NO_PYTHON=1 cargo
# Clippy compiles the Rust tests as it lints, since `cargo clippy` would check every dependency
# again. Optimising them takes longer than it saves, and the Python tests run the optimised code.
LINTING := RUSTC_WORKSPACE_WRAPPER=clippy-driver CLIPPY_ARGS=-Dwarnings $(CARGO)
LINTED := $(CARGO_FLAGS) --profile $(PROFILE) --config profile.$(PROFILE).package.wordvec_rs.opt-level=0
MATURIN := VIRTUAL_ENV="$(CURDIR)/.venv" $(DEV)/maturin develop --uv --locked

# Without cached bytecode, each process that a test starts would compile SciPy or Dask again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test checks lint lint-rust lint-python lint-stubs docs test-rust \
	test-python develop format cross cross-lint cross-test

demo: .venv-demo/pyvenv.cfg
	$(DEMO)/python -m pip install --quiet --disable-pip-version-check .
	$(DEMO)/wordvec-rs demo

# The dependencies compile while the environment is installed. No step waits for more than it needs.
test:
	$(MAKE) -j checks

checks: test-rust lint docs test-python

lint: lint-rust lint-python lint-stubs

lint-rust:
	cargo fmt --check
	$(LINTING) build $(LINTED) --lib --tests

lint-python: .venv/installed
	$(DEV)/ruff format --check .
	$(DEV)/ruff check .
	PYTHONPATH=python $(DEV)/lint-imports --no-cache
	$(DEV)/mypy

lint-stubs: .venv/extension
	$(DEV)/python .ci/check_stubs.py

docs: .venv/installed
	$(DEV)/mkdocs build --strict

test-rust: lint-rust
	$(LINTING) test $(LINTED) --lib

# BLAS's own threads would only spin beside the workers.
test-python: .venv/extension .venv/bytecode
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 $(DEV)/python -m pytest \
		--numprocesses 2 --dist loadfile --no-loadscope-reorder --benchmark-disable

# Otherwise each of pytest's workers compiles these at the same moment. A failure only costs time.
.venv/bytecode: .venv/installed
	-$(DEV)/python -c "import distributed, matplotlib.pyplot, networkx, pandas, polars, \
		pyarrow.compute, pyarrow.parquet, sklearn.linear_model, sklearn.manifold, gensim"
	touch $@

# The extension that the checks use. Its own code behaves as in a release. Clippy leaves an
# unoptimised library of the same name, which Cargo would take for this one.
.venv/extension: .venv/installed Cargo.toml Cargo.lock $(shell find src -name '*.rs') | lint-rust
	rm -f target/$(PROFILE)/deps/libwordvec_rs.so target/$(PROFILE)/deps/libwordvec_rs.dylib \
		target/$(PROFILE)/deps/wordvec_rs.dll
	$(MATURIN) --profile $(PROFILE) -- -C debug-assertions=off -C overflow-checks=off
	touch $@

# Builds the extension in place, with the optimisations of a release and none of its linking time.
develop: .venv/installed
	$(MATURIN) --profile quick
	touch .venv/extension

format: .venv/installed
	cargo fmt
	$(DEV)/ruff format .

# Other platforms, from x86-64 Linux. CONTRIBUTING.md says what to install.
ARM := aarch64-unknown-linux-gnu
CROSS_TARGETS ?= $(ARM) aarch64-apple-darwin x86_64-pc-windows-msvc
ARM_LINKER ?= aarch64-linux-gnu-gcc
ARM_RUNNER ?= qemu-aarch64 -L /usr/aarch64-linux-gnu

cross: cross-lint cross-test

# Each --config stands in for a build script that needs a C compiler for the target.
cross-lint:
	for target in $(CROSS_TARGETS); do \
		$(CARGO) clippy $(CARGO_FLAGS) --all-targets --target $$target \
			--config "target.$$target.zstd.rustc-link-lib=['zstd']" \
			--config "target.$$target.lzma.rustc-link-lib=['lzma']" -- -D warnings || exit 1; \
	done

cross-test:
	CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER="$(ARM_LINKER)" \
	CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER="$(ARM_RUNNER)" \
		cargo test --locked --lib --target $(ARM)

.venv/installed: pyproject.toml | .venv/pyvenv.cfg
	$(DEV)/python -m pip install --quiet --disable-pip-version-check "uv>=0.8"
	$(DEV)/uv pip install --quiet --python $(DEV)/python --group dev
	touch $@

%/pyvenv.cfg:
	$(PYTHON) -m venv $*
