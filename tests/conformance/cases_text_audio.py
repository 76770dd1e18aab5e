"""Strings, hash tables and the audio front end. cases_tensor.py moves strings about."""

import numpy as np
from flatbuffer import tensor_type
from model import FLOAT, INT32, WORDS, Type
from table import cases

STRING = Type("string")
INT64 = Type("int64")


@cases("SKIP_GRAM", "string", seeds=6)
def ngrams(m, op, kind):
    sentence = m.pick(b"the quick brown fox jumps over", b"  spaces \t all\nround ", b"a b c")
    options = {"ngram_size": m.int(1, 3), "max_skip_size": m.int(0, 2)}
    m.result(op, [m.given(STRING, [sentence])], include_all_ngrams=m.flag(), **options)


@cases("HASHTABLE_FIND", "string int64", seeds=3)
def table(m, op, kind):
    m.standard_kernels = True
    numbers = m.rng.permutation(len(WORDS)).tolist()
    columns = [(STRING, WORDS, b"none"), (INT64, numbers, -1)]
    (key, keys, _), (value, values, default) = columns if kind == "string" else columns[::-1]
    types = {"key_dtype": tensor_type(key.dtype), "value_dtype": tensor_type(value.dtype)}

    def handle():
        return m.add("HASHTABLE", [], Type("resource"), [1], table_id=7, **types)

    with m.subgraph() as initializer:
        entries = [m.constant(keys[:-2], key), m.constant(values[:-2], value)]
        m.node("HASHTABLE_IMPORT", [handle(), *entries], [])
    m.node("CALL_ONCE", [], [], init_subgraph_index=initializer)
    resource = handle()
    queries = m.given(key, m.rng.choice(keys, m.shape(1, 2)))
    m.result(op, [resource, queries, m.constant([default], value)], value)
    m.result("HASHTABLE_SIZE", [resource], INT64)


@cases("HASHTABLE_LOOKUP", "float32 int32 string")
def sorted_keys(m, op, kind):
    values = m.input(Type(kind), [5] if kind == "string" else [5, 3])
    inputs = [m.input(INT32, [8], -2, 6), m.constant([-2, 0, 1, 4, 5]), values]
    m.results(op, inputs, [values.type, Type("uint8")])


@cases("LSH_PROJECTION", "int32 float32", seeds=3)
def hashing(m, op, kind):
    weights = [m.input(FLOAT, [5])] if m.flag() else []
    inputs = [m.weights(FLOAT, [3, m.int(1, 8)]), m.input(Type(kind), [5, m.int(1, 20)]), *weights]
    m.result(op, inputs, INT32, type=m.pick(1, 2))


def spectrogram_of(m, window, squared):
    samples = m.input(FLOAT, [m.int(window, 4 * window), m.int(1, 2)], -1, 1)
    options = {"window_size": window, "stride": m.int(window // 4, window + 9)}
    return m.add("AudioSpectrogram", [samples], magnitude_squared=squared, **options)


@cases("AudioSpectrogram", "float32", seeds=5)
def spectrogram(m, op, kind):
    m.standard_kernels = True
    m.output(spectrogram_of(m, m.pick(8, 30, 64, 480), m.flag()))


@cases("Mfcc", "float32", seeds=5, tolerance=1e-4)
def cepstrum(m, op, kind):
    m.standard_kernels = True
    power = m.input(FLOAT, [m.int(1, 2), m.int(1, 4), m.pick(129, 257, 513)], 0, 9)
    m.result(
        op,
        [power, m.operand(np.array([m.pick(16000, 22050)]))],
        upper_frequency_limit=m.pick(4000, 7600),
        lower_frequency_limit=m.pick(20, 125),
        filterbank_channel_count=m.pick(20, 40),
        dct_coefficient_count=m.pick(10, 13, 20),
    )


@cases("RFFT2D", "float32", seeds=4)
def fourier(m, op, kind):
    m.standard_kernels = True
    x = m.input(FLOAT, m.ints(m.int(2, 3), 1, 12))
    m.result(op, [x, m.operand([m.pick(1, 4, 8), m.pick(2, 8, 16)])], Type("complex64"))
