//! The objectives that a `Trainer` can be made for. A new one adds its fields and its name here.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use super::attributes::{from_attributes, from_names};
use super::supervise::supervise;
use crate::classifier::objective as classifier;
use crate::error::Result;
use crate::glove::trainer as glove;
use crate::math::simd::Kernel;
use crate::train::Trainer;
use crate::train::sgd::{Plan, SgdSettings};
use crate::word2vec::losses::{BinaryLoss, LossSettings};
use crate::word2vec::{Model, RowLists, Stream};
use crate::{contrastive, documents, word2vec};

from_names!(Model, BinaryLoss);

from_attributes! {
    SgdSettings {
        dim, learning_rate, min_learning_rate, epochs, seed, workers, deterministic, in_turn, may_pack
    }
    LossSettings { negative, ns_exponent, softmax }
    RowLists { rows, starts }
    Stream { ids, sentence_ends, rows }

    word2vec::Settings { model, reach, shrink_windows, sample, losses, sgd }
    word2vec::Setup { settings, stream, counts, frozen, ngrams, ngram_rows, tree }
    documents::Documents { ends, tags, rows }
    documents::Setup { words, documents, skipgram }
    classifier::Settings {
        one_vs_all, dropout, most_labels, overlap, example_tokens,
        input_radius, input_rate, output_rate, losses, sgd
    }
    classifier::Labels { lists, values, weights, counts, same_label, tree }
    contrastive::Setup { texts, weights, chances, settings, sgd }
    contrastive::Texts { ids, ends, are_pairs }
    contrastive::Settings { batch, levels, sublinear, passage, query }
    contrastive::Level { dim, scale, weight }
    glove::Settings { dim, x_max, power, learning_rate, seed }
}

/// `require` hears how much memory the tables and the rest will take, and may refuse it.
pub fn start(
    objective: &str,
    setup: &Bound<'_, PyAny>,
    require: Option<&Bound<'_, PyAny>>,
    advance: Option<&Py<PyAny>>,
) -> PyResult<Box<dyn Trainer>> {
    let plan = match objective {
        "word2vec" => planned(setup, word2vec::plan)?,
        "paragraph_vectors" => planned(setup, documents::plan)?,
        "contrastive" => planned(setup, contrastive::plan)?,
        "classifier" => super::classifier::plan(setup)?,
        // Its threads share no rows, so it needs none of what a `Plan` arranges.
        "glove" => return super::glove::start(setup, advance),
        _ => return Err(PyValueError::new_err(format!("there is no objective {objective:?}"))),
    };
    require.map(|require| require.call1(plan.bytes())).transpose()?;
    Ok(Box::new(supervise(setup.py(), plan.threads(), None, |_| plan.start(Kernel::choose()?))?))
}

fn planned<'py, Setup: FromPyObjectOwned<'py> + Send>(
    object: &Bound<'py, PyAny>,
    plan: fn(Setup) -> Result<Plan>,
) -> PyResult<Plan> {
    let setup = object.extract::<Setup>().map_err(Into::<PyErr>::into)?;
    Ok(object.py().detach(|| plan(setup))?)
}
