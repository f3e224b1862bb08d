"""Runs the Structured Text that firmware/plc uses, by turning blark's tree into Python.

It is stricter than a PLC: types must match, subscripts are checked, and VAR_TEMP starts unset. It
also refuses whatever some compiler is known to refuse or get wrong.
"""

import re
from functools import cache

import blark
from blark import transform as tree

BITS = {"INT": 16, "UINT": 16, "WORD": 16, "DINT": 32, "UDINT": 32, "DWORD": 32}
SIGNED = ("INT", "DINT")
COMPARISONS = {"=": "==", "<>": "!=", "<": "<", "<=": "<=", ">": ">", ">=": ">="}
LOGIC = {"AND": "&", "OR": "|", "XOR": "^"}
SHIFTS = {"SHL": " << ", "SHR": " >> "}
ARITHMETIC = {"+": "+", "-": "-", "*": "*", "/": "//", "MOD": "%"}


class NotPortable(Exception):
    """matiec, the compiler of OpenPLC and Beremiz, refuses it or gets it wrong."""


def portable(condition, rule):
    if not condition:
        raise NotPortable(rule)


@cache
def parse(text):
    portable(not re.search(r"END_STRUCT(?!;)", text), "END_STRUCT needs a semicolon")
    parsed = blark.parse_source_code(text)
    assert parsed.exception is None, parsed.exception
    return parsed.transform().items


def wrapped(code, kind, at_least_bits=0):
    if kind not in BITS:
        return f"({code})"
    span = 2 ** max(BITS[kind], at_least_bits)
    if kind in SIGNED:
        return f"((({code}) + {span // 2}) % {span} - {span // 2})"
    return f"(({code}) % {span})"


def common(*kinds):
    """A literal has the type None, and takes that of its company."""
    named = set(kinds) - {None}
    assert len(named) <= 1, f"types are mixed: {named}"
    return named.pop() if named else None


def is_constant(section):
    return getattr(section, "attrs", None) == tree.VariableAttributes.constant


def declared(declarations):
    for each in declarations:
        for variable in each.variables:
            yield str(variable), each.init


class Program:
    """Arrays, structures and function blocks are all dicts. An array's type is (range, element).

    An expression is worked out in `temporary_bits` or in its own type, whichever is wider. It is
    cut to its type only when it is assigned, passed or converted.
    """

    def __init__(self, texts, temporary_bits=16):
        self._temporary_bits = temporary_bits
        self._constants, self._types, self._units, self._python = {}, {}, {}, {}
        self._is_in_selection = False
        for text in texts:
            for item in parse(text):
                self._declare(item)

    def call(self, name, instance):
        self._python[name](instance)

    def new(self, kind, init=None):
        if isinstance(self._types.get(kind), tree.ArrayTypeInitialization):
            kind = self._kind(self._types[kind])
        if isinstance(kind, tuple):
            return {index: self.new(kind[1]) for index in kind[0]}
        if kind in self._types:
            members = self._types[kind].items()
            return {name: self.new(self._kind(each), each) for name, each in members}
        return eval(self._value(init.value)[0]) if init and init.value else 0

    def _declare(self, item):
        match item:
            case tree.GlobalVariableDeclarations():
                portable(False, "global variables need a configuration")
            case tree.DataTypeDeclaration(declaration=tree.ArrayTypeDeclaration() as array):
                self._types[str(array.name)] = array.init
            case tree.DataTypeDeclaration(declaration=structure):
                self._types[str(structure.name)] = dict(declared(structure.declarations))
            case _:
                self._units[str(item.name)] = item
                self._types[str(item.name)] = self._variables(item, object)
                # At once, so that it can use only what has been declared before it.
                exec("\n".join(self._unit(item)), self._python)

    def _variables(self, unit, section):
        sections = [each for each in unit.declarations if isinstance(each, section)]
        return dict(declared(item for each in sections for item in each.items))

    def _kind(self, init):
        if isinstance(init, tree.ArrayTypeInitialization):
            (bounds,) = init.spec.subranges
            ends = bounds.start, bounds.stop
            portable(all(isinstance(each, tree.Integer) for each in ends), "bounds are literals")
            start, stop = (int(each.value) for each in ends)
            return range(start, stop + 1), str(init.spec.type)
        name = str(init.spec)
        alias = self._types.get(name)
        portable(alias or name in (*BITS, "BOOL"), f"{name} is used before it is declared")
        return self._kind(alias) if isinstance(alias, tree.ArrayTypeInitialization) else name

    def _parameters(self, unit):
        return self._variables(unit, (tree.InputDeclarations, tree.InputOutputDeclarations))

    def _unit(self, unit):
        name = str(unit.name)
        self._scope = {each: self._kind(init) for each, init in self._types[name].items()}
        names = [each.lower() for each in (*self._scope, *self._types)]
        portable(len(set(names)) == len(names), f"names in {name} differ only in case")
        constants = [each for each in unit.declarations if is_constant(each)]
        self._constants = dict(declared(item for each in constants for item in each.items))
        if isinstance(unit, tree.Function):
            is_last = not constants or is_constant(unit.declarations[-1])
            portable(is_last, "a function's variables become constant after VAR CONSTANT")
            self._scope[name] = str(unit.return_type)
            parameters = list(self._parameters(unit))
            yield f"def {name}({', '.join(parameters)}):"
            yield f" v = dict({', '.join(f'{each}={each}' for each in parameters)})"
            yield from self._block(unit.body)
            yield f" return v[{name!r}]"
        else:
            yield f"def {name}(v):"
            for each in self._variables(unit, tree.TemporaryVariableDeclarations):
                portable(self._scope[each] in (*BITS, "BOOL"), "VAR_TEMP holds only plain values")
                yield f" v[{each!r}] = None"
            yield from self._block(unit.body)

    def _block(self, statements):
        return (f" {line}" for each in statements.statements for line in self._statement(each))

    def _statement(self, node):
        match node:
            case tree.AssignmentStatement(variables=[variable]):
                target, kind = self._value(variable)
                value = self._as(node.expression, kind)
                whole = isinstance(kind, tuple) or kind in self._types
                if isinstance(variable, tree.MultiElementVariable):
                    yield target  # read first, so that a subscript out of range raises
                yield f"{target}.update({value})" if whole else f"{target} = {value}"
            case tree.IfStatement():
                for index, branch in enumerate([node, *node.else_ifs]):
                    yield f"{'elif' if index else 'if'} {self._as(branch.if_expression, 'BOOL')}:"
                    yield from self._block(branch.statements)
                if node.else_clause:
                    yield "else:"
                    yield from self._block(node.else_clause.statements)
            case tree.ForStatement(step=None):
                index = self._value(node.control)[0]
                start, stop = self._as(node.from_, "INT"), self._as(node.to, "INT")
                is_fixed = start.isdigit() and stop.isdigit() and int(start) < int(stop)
                portable(is_fixed, "a FOR whose bounds may be equal is skipped")
                yield f"for {index} in range({start}, {stop} + 1):"
                yield from self._block(node.statements)
            case tree.WhileStatement():
                yield f"while {self._as(node.expression, 'BOOL')}:"
                yield from self._block(node.statements)
            case tree.ExitStatement():
                yield "break"
            case tree.FunctionCallStatement() if str(node.name) in self._scope:
                instance, block = self._value(node.name)
                inputs = self._parameters(self._units[block])
                for each in node.parameters:
                    value = self._as(each.value, self._kind(inputs.pop(str(each.name))))
                    yield f"{instance}[{str(each.name)!r}] = {value}"
                assert not inputs, f"{block} is not given {list(inputs)}"
                yield f"{block}({instance})"
            case _:
                portable(False, f"the result of {node.name} is not assigned")

    def _as(self, node, kind):
        code, found = self._value(node)
        common(kind, found)
        is_plain = isinstance(node, tree.Variable | tree.Integer)
        return code if is_plain else wrapped(code, kind)

    def _temporary(self, code, kind):
        return wrapped(code, kind, self._temporary_bits), kind

    def _value(self, node):
        match node:
            case tree.Boolean():
                return str(str(node.value) == "TRUE"), "BOOL"
            case tree.Integer():
                return str(int(node.value, node.base)), None
            case tree.SimpleVariable() if init := self._constants.get(str(node)):
                return self._value(init.value)[0], self._kind(init)
            case tree.SimpleVariable():
                return f"v[{str(node)!r}]", self._scope[str(node)]
            case tree.MultiElementVariable():
                return self._element(node)
            case tree.ParenthesizedExpression():
                return self._value(node.expr)
            case tree.UnaryOperation(op="NOT"):
                code, kind = self._value(node.expr)
                return self._temporary(f"{code} ^ True" if kind == "BOOL" else f"~{code}", kind)
            case tree.UnaryOperation(op="-", expr=tree.Integer()):
                return f"(-{self._value(node.expr)[0]})", None
            case tree.BinaryOperation():
                return self._operation(
                    str(node.op), self._value(node.left), self._value(node.right)
                )
        return self._call(str(node.name), [each.value for each in node.parameters])

    def _element(self, node):
        code, kind = self._value(node.name)
        for element in node.elements:
            if isinstance(element, tree.SubscriptList):
                code, kind = f"{code}[{self._as(*element.subscripts, 'INT')}]", kind[1]
            else:
                field = str(element.field)
                code, kind = f"{code}[{field!r}]", self._kind(self._types[kind][field])
        return code, kind

    def _operation(self, operator, left, right):
        kind = common(left[1], right[1])
        if operator in COMPARISONS:
            return f"({left[0]} {COMPARISONS[operator]} {right[0]})", "BOOL"
        assert (kind in ("BOOL", "WORD")) == (operator in LOGIC), f"{operator} on {kind}"
        return self._temporary(f"{left[0]} {(LOGIC | ARITHMETIC)[operator]} {right[0]}", kind)

    def _call(self, name, arguments):
        if unit := self._units.get(name):
            changes_arguments = self._variables(unit, tree.InputOutputDeclarations)
            portable(not (changes_arguments and self._is_in_selection), f"{name} in SEL or MIN")
            wanted = map(self._kind, self._parameters(unit).values())
            codes = [self._as(*pair) for pair in zip(arguments, wanted, strict=True)]
            return f"{name}({', '.join(codes)})", str(unit.return_type)
        was_in_selection = self._is_in_selection
        self._is_in_selection |= name in ("SEL", "MIN")
        codes, kinds = zip(*map(self._value, arguments), strict=True)
        self._is_in_selection = was_in_selection
        match name.split("_TO_"):
            case [source, target]:
                common(source, *kinds)
                return wrapped(codes[0], target), target
            case ["MIN"]:
                return f"min({', '.join(codes)})", common(*kinds)
            case ["SEL"]:
                return f"({codes[1]}, {codes[2]})[{codes[0]}]", common(*kinds[1:])
        portable(name in SHIFTS, f"{name} is used before it is declared")
        return self._temporary(SHIFTS[name].join(codes), kinds[0])
