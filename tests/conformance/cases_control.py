"""Subgraphs, state and signatures."""

from model import BOOL, FLOAT, INT32, Type
from table import cases


def arithmetic(m, op, a, b):
    return m.add(op, [a, b], fused_activation_function=0)


@cases("IF", "float32 int32 string", seeds=3)
def branches_of_two_shapes(m, op, kind):
    type_ = Type(kind)
    branches = {}
    for name, copies in (("then_subgraph_index", 1), ("else_subgraph_index", 3)):
        with m.subgraph() as branches[name]:
            m.result("TILE", [m.parameter(type_, [4]), m.constant([copies])])
    m.result(op, [m.input(BOOL, [1]), m.input(type_, [4])], type_, **branches)


@cases("WHILE", "float32 int32", seeds=3)
def growing_value(m, op, kind):
    type_ = Type(kind)
    with m.subgraph() as condition:
        count, _ = m.parameter(INT32, [1]), m.parameter(type_, [2])
        m.result("LESS", [count, m.constant([4])], BOOL)
    with m.subgraph() as body:
        count, value = m.parameter(INT32, [1]), m.parameter(type_, [2])
        m.output(arithmetic(m, "ADD", count, m.constant([1])))
        m.result("CONCATENATION", [value, m.add("NEG", [value])], axis=0)
    inputs = [m.input(INT32, [1], 0, 5), m.input(type_, [2])]
    m.results(op, inputs, [INT32, type_], cond_subgraph_index=condition, body_subgraph_index=body)


@cases("ASSIGN_VARIABLE", "float32 int32 int64")
def running_total(m, op, kind):
    m.runs = 4
    type_, shape = Type(kind), m.shape()

    def handle():
        return m.add("VAR_HANDLE", [], Type("resource"), [], container="", shared_name="total")

    with m.subgraph() as initializer:
        m.node(op, [handle(), m.weights(type_, shape)], [])
    m.node("CALL_ONCE", [], [], init_subgraph_index=initializer)
    variable = handle()
    before = m.add("READ_VARIABLE", [variable], type_, shape)
    m.node(op, [variable, arithmetic(m, "ADD", before, m.input(type_, shape))], [])
    m.output(before, m.add("READ_VARIABLE", [variable], type_, shape))


@cases("SIGNATURE", "first second")
def two_entries(m, op, kind):
    m.signature = kind

    def entry(key, arithmetic_op):
        declare = m.input if key == kind else m.parameter
        a, b = declare(FLOAT, [2, 5]), declare(FLOAT, [5])
        m.output(arithmetic(m, arithmetic_op, a, b), m.add("TANH", [a]))
        m.sign(key)

    entry("first", "SUB")
    with m.subgraph():
        entry("second", "MUL")
