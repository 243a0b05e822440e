"""From a path to a `Run`: containers, codecs, the slice pipeline and event decoding."""
