//! Text and token sequences become one stream of ids.
