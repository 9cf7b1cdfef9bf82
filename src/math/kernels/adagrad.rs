//! One AdaGrad step of GloVe.
