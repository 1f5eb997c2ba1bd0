"""Lowers the types and expressions of a CUDA tree."""

import re
from abc import ABC, abstractmethod
from ast import literal_eval
from contextlib import suppress

from tree_sitter import Node

from sanitize_runner.sources import forms
from sanitize_runner.sources.cuda_parser import Parsed
from sanitize_runner.sources.forms import Expression, Span, TypeForm

_INTEGER = re.compile(r"(0[xX][0-9a-fA-F]{1,16}|0[bB][01]{1,64}|\d{1,20})([uUlL]*)")
_CASTS = {"static_cast", "reinterpret_cast", "const_cast", "dynamic_cast"}
_CONSTANTS = {"true": (1, "bool"), "false": (0, "bool"), "null": (0, "long")}
_BUILT_IN = ("primitive_type", "sized_type_specifier")


class ExpressionLowering(ABC):
    def __init__(self, parsed: Parsed) -> None:
        self.parsed = parsed

    @abstractmethod
    def lambda_function(self, node: Node) -> forms.Function: ...

    def type(self, node: Node | None) -> TypeForm:
        if node is None:
            return forms.AUTO
        part = node.child_by_field_name
        match node.type:
            case "type_descriptor":
                return self.declared(self.type(part("type")), part("declarator"))[0]
            case "primitive_type" | "sized_type_specifier":
                return forms.NamedType(" ".join(self.parsed.words(node)))
            case "type_identifier" | "identifier" | "namespace_identifier":
                return forms.NamedType(self.parsed.word(node))
            case "template_type" | "template_function" if name := part("name"):
                return forms.NamedType(self.parsed.word(name), self._template(node))
            case "qualified_identifier" | "struct_specifier" | "class_specifier":
                return self.type(part("name"))
            case "dependent_type":
                return self.type(node.named_children[-1])
            case "enum_specifier":
                return forms.NamedType("int")
        return forms.AUTO

    def declared(self, base: TypeForm, node: Node | None) -> tuple[TypeForm, Node | None, bool]:
        """Unwraps a declarator: the whole type, the name or function within, and if it is a `&`."""
        is_reference = False
        while node is not None:
            kind, inner = (
                node.type.removeprefix("abstract_"),
                node.child_by_field_name("declarator"),
            )
            if kind == "pointer_declarator":
                base = forms.PointerType(base)
            elif kind == "array_declarator":
                base = forms.ArrayType(base, self.optional(node.child_by_field_name("size")))
            elif kind in ("reference_declarator", "parenthesized_declarator"):
                is_reference |= kind == "reference_declarator"
                inner = next(reversed(node.named_children), None)
            elif kind != "init_declarator":
                break
            node = inner
        return base, node, is_reference

    def optional(self, node: Node | None) -> Expression | None:
        return None if node is None else self.expression(node)

    def listed(self, node: Node | None) -> tuple[Expression, ...]:
        return () if node is None else tuple(map(self.expression, node.named_children))

    def expression(self, node: Node) -> Expression:
        span = self.parsed.span(node)
        if any(child.is_error or child.is_missing for child in node.children):
            return forms.Unknown(span)
        lowered = self._leaf(node, span) or self._operation(node, span) or self._other(node, span)
        return lowered or forms.Unknown(span)

    def _part(self, node: Node, field: str) -> Expression:
        return self.optional(node.child_by_field_name(field)) or forms.Unknown(
            self.parsed.span(node)
        )

    def _template(self, node: Node) -> tuple[TypeForm | Expression, ...]:
        given = node.child_by_field_name("arguments")
        return tuple(
            self.type(each) if each.type == "type_descriptor" else self.expression(each)
            for each in (given.named_children if given else ())
        )

    def _leaf(self, node: Node, span: Span) -> Expression | None:
        match node.type:
            case "number_literal":
                return _number(span, "".join(self.parsed.words(node)))
            case "char_literal":
                with suppress(SyntaxError, ValueError, TypeError):
                    return forms.Number(span, ord(literal_eval(self.parsed.word(node))))
            case "true" | "false" | "null":
                return forms.Number(span, *_CONSTANTS[node.type])
            case "identifier" | "this" | "type_identifier":
                return forms.Name(span, self.parsed.word(node))
            case "template_function":
                return forms.Name(span, self.parsed.word(node), self._template(node))
            case "qualified_identifier":
                name, scope = self._part(node, "name"), self.type(node.child_by_field_name("scope"))
                if isinstance(name, forms.Name) and isinstance(scope, forms.NamedType):
                    return forms.Name(span, name.name, name.template, name.scope or scope)
        return None

    def _operation(self, node: Node, span: Span) -> Expression | None:
        sign = node.child_by_field_name("operator")
        operator = self.parsed.word(sign) if sign else ","
        match node.type:
            case "binary_expression" | "comma_expression":
                left, right = self._part(node, "left"), self._part(node, "right")
                return forms.Binary(span, operator, left, right)
            case "pointer_expression" if operator == "*":
                return forms.Index(span, self._part(node, "argument"), None)
            case "unary_expression" | "pointer_expression":
                return forms.Unary(span, operator, self._part(node, "argument"))
            case "assignment_expression":
                left, right = self._part(node, "left"), self._part(node, "right")
                return forms.Assign(span, left, right, operator[:-1])
            case "update_expression":
                target, one = self._part(node, "argument"), forms.Number(span, 1)
                return forms.Assign(span, target, one, operator[0], node.children[0] != sign)
            case "field_expression" if field := node.child_by_field_name("field"):
                owner = self._part(node, "argument")
                field = field.named_children[0] if field.type == "dependent_name" else field
                owner = forms.Index(span, owner, None) if operator == "->" else owner
                return forms.Member(span, owner, self.parsed.word(field), self._template(field))
            case "conditional_expression":
                parts = (self._part(node, f) for f in ("condition", "consequence", "alternative"))
                return forms.Choice(span, *parts)
            case "subscript_expression":
                indices = self.listed(node.child_by_field_name("indices"))
                return forms.Index(span, self._part(node, "argument"), next(iter(indices), None))
        return None

    def _other(self, node: Node, span: Span) -> Expression | None:
        part = node.child_by_field_name
        match node.type:
            case "parenthesized_expression" if node.named_children:
                return self.expression(node.named_children[0])
            case "call_expression":
                return self._call(node, span)
            case "cast_expression":
                return forms.Cast(span, self.type(part("type")), self._part(node, "value"))
            case "sizeof_expression":
                return forms.SizeOf(span, self.optional(part("value")) or self.type(part("type")))
            case "initializer_list":
                return forms.Construct(span, forms.AUTO, self.listed(node))
            case "compound_literal_expression":
                return forms.Construct(span, self.type(part("type")), self.listed(part("value")))
            case "new_expression":
                given, size = self.listed(part("arguments")), part("declarator")
                value = forms.Construct(span, self.type(part("type")), given)
                return forms.New(span, value, self._part(size, "length") if size else None)
            case "lambda_expression":
                return forms.Lambda(span, self.lambda_function(node), self._captures(node))
        return None

    def _captures(self, node: Node) -> tuple[str, ...]:
        listed = (self.parsed.words(each) for each in node.children[0].named_children)
        return tuple(
            next((word for word in each if word.isidentifier()), each[0]) for each in listed
        )

    def _call(self, node: Node, span: Span) -> Expression:
        function = node.child_by_field_name("function")
        given = self.listed(node.child_by_field_name("arguments"))
        if function and function.type in _BUILT_IN:
            return forms.Construct(span, self.type(function), given)
        callee = self._part(node, "function")
        if isinstance(callee, forms.Name) and callee.name in _CASTS and callee.template and given:
            target = callee.template[0]
            return forms.Cast(
                span, target if isinstance(target, TypeForm) else forms.AUTO, given[0]
            )
        launch = next((each for each in node.children if each.type == "kernel_call_syntax"), None)
        return forms.Call(span, callee, given, self.listed(launch))


def _number(span: Span, written: str) -> Expression | None:
    text = written.replace("'", "").lstrip("+-")
    number: forms.Number | None = None
    with suppress(ValueError):
        if found := _INTEGER.fullmatch(text):
            digits, suffix = found[1], found[2].lower()
            value = int(digits, 8 if digits.isdigit() and digits[0] == "0" else 0)
            bits = 32 if "u" in suffix or not digits.isdigit() else 31
            is_long = "l" in suffix or value >> bits > 0
            is_unsigned = "u" in suffix or value >> (63 if is_long else 31) > 0
            name = "unsigned " * is_unsigned + ("long" if is_long else "int")
            number = forms.Number(span, value, name)
        else:
            number = forms.Number(span, min(float(text.rstrip("fFlL")), 1e308), "double")
    return forms.Unary(span, "-", number) if number and written[0] == "-" else number
