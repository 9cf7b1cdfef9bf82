//! GloVe: co-occurrence counting and AdaGrad.
