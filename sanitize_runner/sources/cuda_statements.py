"""Lowers the statements and definitions of a CUDA tree."""

from collections.abc import Iterator
from functools import reduce

from tree_sitter import Node

from sanitize_runner.sources import forms
from sanitize_runner.sources.cuda_expressions import ExpressionLowering
from sanitize_runner.sources.forms import Definition, Expression, Span, Statement, Variable

_STRUCTS = ("struct_specifier", "class_specifier", "union_specifier")
_CONTAINERS = {"translation_unit", "namespace_definition", "declaration_list", "ERROR"}
_NAMES = ("identifier", "field_identifier", "type_identifier", "primitive_type")
_HARMLESS = {"using_declaration", "static_assert_declaration", "namespace_alias_definition"}
Template = tuple[Variable, ...]


class Lowering(ExpressionLowering):
    def definitions(
        self, node: Node, template: Template = (), owner: forms.Struct | None = None
    ) -> Iterator[Definition]:
        if node.type in _CONTAINERS or node.type == "linkage_specification":
            for child in node.named_children:
                yield from self.definitions(child)
        elif node.type == "template_declaration":
            parameters = self._parameters(node.child_by_field_name("parameters"))
            yield from self.definitions(node.named_children[-1], parameters, owner)
        elif node.type == "function_definition":
            yield from self._function(node, template, owner)
        elif node.type in _STRUCTS:
            yield from self._struct(node, node.child_by_field_name("name"), template)
        elif node.type == "enum_specifier":
            yield from self._enumerators(node)
        elif node.type in ("type_definition", "alias_declaration"):
            yield from self._aliases(node)
        elif node.type in ("declaration", "field_declaration"):
            if (inner := node.child_by_field_name("type")) and inner.child_by_field_name("body"):
                yield from self.definitions(inner)
            yield from self._variables(node, is_local=False)

    def _aliases(self, node: Node) -> Iterator[Definition]:
        span, inner = self.parsed.span(node), node.child_by_field_name("type")
        if name := node.child_by_field_name("name"):
            yield forms.Alias(span, self.parsed.word(name), self.type(inner))
        for declarator in node.children_by_field_name("declarator"):
            whole, name, _ = self.declared(self.type(inner), declarator)
            if inner and inner.type in _STRUCTS and inner.child_by_field_name("body"):
                yield from self._struct(inner, inner.child_by_field_name("name") or name, ())
            elif inner and inner.type == "enum_specifier":
                yield from self._enumerators(inner)
            if name and whole is not forms.AUTO:
                yield forms.Alias(span, self.parsed.word(name), whole)

    def _enumerators(self, node: Node) -> Iterator[Variable]:
        body, previous = node.child_by_field_name("body"), None
        for each in body.named_children if body else ():
            span = self.parsed.span(each)
            value = self.optional(each.child_by_field_name("value")) or forms.Number(span, 0)
            if previous and not each.child_by_field_name("value"):
                value = forms.Binary(span, "+", forms.Name(span, previous), forms.Number(span, 1))
            previous = self.parsed.word(each)
            yield Variable(span, previous, value=value, storage="static", is_const=True)

    def _struct(self, node: Node, name: Node | None, template: Template) -> Iterator[Definition]:
        body = node.child_by_field_name("body")
        if not (body and name):
            return
        clauses = (each for each in node.children if each.type == "base_class_clause")
        bases = [self.type(base) for clause in clauses for base in clause.named_children]
        struct = forms.Struct(self.parsed.span(node), self.parsed.word(name), template=template)
        struct.bases = tuple(base for base in bases if base is not forms.AUTO)
        parts = {part.type for member in body.named_children for part in member.children}
        struct.is_plain = node.type != "union_specifier" and not (
            parts & {"bitfield_clause", "virtual"}
        )
        for member in body.named_children:
            for definition in self.definitions(member, owner=struct):
                if isinstance(definition, Variable):
                    struct.fields.append(definition)
                elif isinstance(definition, forms.Alias):
                    struct.aliases[definition.name] = definition.type
                else:
                    yield definition
        yield struct

    def _function(
        self, node: Node, template: Template, owner: forms.Struct | None
    ) -> Iterator[forms.Function]:
        part = node.child_by_field_name
        returns, declarator, is_reference = self.declared(
            self.type(part("type")), part("declarator")
        )
        if not (declarator and (body := part("body"))):
            return
        name, scope = declarator.child_by_field_name("declarator"), owner.name if owner else None
        while name and name.type == "qualified_identifier":
            scope, name = self.parsed.word(name), name.child_by_field_name("name")
        words = self.parsed.words(name) if name else [""]
        spelled = "".join(words) if words[0] in ("operator", "~") else words[0]
        lists = (each for each in node.children if each.type == "field_initializer_list")
        yield forms.Function(
            self.parsed.span(node),
            "operator cast" if declarator.type == "operator_cast" else spelled,
            self._parameters(declarator.child_by_field_name("parameters")),
            lambda: self.statement(body),
            returns,
            template,
            scope,
            tuple(
                (self.parsed.word(each), self._initializer(each.named_children[-1]))
                for initializers in lists
                for each in initializers.named_children
                if each.named_children
            ),
            is_kernel=any(each.type == "__global__" for each in node.children),
            returns_reference=is_reference,
        )

    def _initializer(self, node: Node) -> forms.Construct:
        return forms.Construct(self.parsed.span(node), forms.AUTO, self.listed(node))

    def lambda_function(self, node: Node) -> forms.Function:
        span, part = self.parsed.span(node), node.child_by_field_name
        declarator, body = part("declarator"), part("body")
        parameters = self._parameters(declarator and declarator.child_by_field_name("parameters"))
        return forms.Function(
            span, "lambda", parameters, lambda: self.statement(body) if body else forms.Unread(span)
        )

    def _parameters(self, node: Node | None) -> Template:
        parameters = []
        for each in node.named_children if node else ():
            span, part = self.parsed.span(each), each.child_by_field_name
            if "type_parameter" in each.type:
                name = next(iter(each.named_children), None)
                parameters.append(Variable(span, self.parsed.word(name) if name else ""))
            elif self.parsed.words(each) != ["void"]:
                whole, name, is_reference = self.declared(
                    self.type(part("type")), part("declarator")
                )
                if name and name.type.endswith("function_declarator"):
                    whole, name, _ = self.declared(
                        forms.AUTO, name.child_by_field_name("declarator")
                    )
                if isinstance(whole, forms.ArrayType):
                    whole = forms.PointerType(whole.element)
                word = self.parsed.word(name) if name else ""
                default = self.optional(part("default_value"))
                parameters.append(Variable(span, word, whole, default, is_reference=is_reference))
        return tuple(parameters)

    def _variables(self, node: Node, *, is_local: bool) -> Iterator[Variable]:
        base = self.type(node.child_by_field_name("type"))
        words = {self.parsed.word(each) for each in node.children}
        for declarator in node.children_by_field_name("declarator"):
            whole, name, is_reference = self.declared(base, declarator)
            value = self._initial_value(node, declarator)
            if name and name.type == "function_declarator" and is_local:
                value = self._misread_arguments(name)
                name = name.child_by_field_name("declarator")
            if name and name.type in _NAMES:
                is_const = "constexpr" in words or ("const" in words and whole is base)
                span, word = self.parsed.span(declarator), self.parsed.word(name)
                yield Variable(span, word, whole, value, _storage(words), is_reference, is_const)

    def _initial_value(self, node: Node, declarator: Node) -> Expression | None:
        value = declarator.child_by_field_name("value")
        following = declarator.next_named_sibling
        if following and following in (
            *node.children_by_field_name("default_value"),
            *node.children_by_field_name("value"),
        ):
            value = following
        if value and value.type == "argument_list":
            return self._initializer(value)
        return self.optional(value)

    def _misread_arguments(self, declarator: Node) -> Expression:
        parameters = declarator.child_by_field_name("parameters") or declarator
        again = Lowering(self.parsed.as_call(parameters))
        variable = next(again.definitions(again.parsed.root), None)
        if isinstance(variable, Variable) and isinstance(call := variable.value, forms.Call):
            return forms.Construct(call.span, forms.AUTO, call.arguments)
        return forms.Unknown(self.parsed.span(parameters))

    def statement(self, node: Node) -> Statement:
        return forms.Block(self.parsed.span(node), tuple(self._statements(node)))

    def _statements(self, node: Node) -> Iterator[Statement]:
        span = self.parsed.span(node)
        if node.type == "compound_statement":
            for child in node.named_children:
                is_block = child.type == "compound_statement"
                yield from [self.statement(child)] if is_block else self._statements(child)
        elif node.type == "declaration":
            yield from self._variables(node, is_local=True)
        elif node.type in ("type_definition", "alias_declaration", "enum_specifier"):
            yield from (each for each in self.definitions(node) if isinstance(each, Statement))
        elif node.type == "expression_statement" and not node.has_error:
            yield from (forms.Evaluate(span, each) for each in self.listed(node))
        elif node.type in ("labeled_statement", "attributed_statement", "else_clause"):
            yield from self._statements(node.named_children[-1]) if node.named_children else ()
        elif node.type not in _HARMLESS and node.type not in _STRUCTS:
            yield self._control(node, span) or self._jump(node, span) or forms.Unread(span)

    def _jump(self, node: Node, span: Span) -> Statement | None:
        match node.type:
            case "return_statement":
                return forms.Jump(span, "return", next(iter(self.listed(node)), None))
            case "break_statement":
                return forms.Jump(span, "break")
            case "continue_statement":
                return forms.Jump(span, "continue")
            case "throw_statement" | "goto_statement":
                return forms.Jump(span, "leave")
        return None

    def _control(self, node: Node, span: Span) -> Statement | None:
        part = node.child_by_field_name
        inner = part("body") or part("consequence")
        if inner is None:
            return None
        before, condition = self._condition(part("condition"))
        if node.type == "switch_statement" and condition:
            return forms.Block(span, (*before, *self._cases(inner, condition)), is_breakable=True)
        body, lowered = self.statement(inner), None
        if node.type == "if_statement" and condition:
            otherwise = part("alternative")
            lowered = forms.If(span, condition, body, otherwise and self.statement(otherwise))
        elif node.type == "do_statement" and getattr(condition, "value", None) == 0:
            return forms.Block(span, (body,), is_breakable=True)
        elif node.type == "for_range_loop":
            return self._range_loop(node, span, body)
        elif node.type in ("for_statement", "while_statement", "do_statement"):
            before += self._clause(part("initializer"))
            step, tests_first = self.optional(part("update")), node.type != "do_statement"
            loop = forms.Loop(span, condition, body, step, tests_first)
            return forms.Block(span, (*before, loop))
        elif node.type == "try_statement":
            return body
        return forms.Block(span, (*before, lowered)) if before and lowered else lowered

    def _clause(self, node: Node | None) -> list[Statement]:
        if node is None:
            return []
        if node.type == "declaration":
            return list(self._variables(node, is_local=True))
        return [forms.Evaluate(self.parsed.span(node), self.expression(node))]

    def _condition(self, node: Node | None) -> tuple[list[Statement], Expression | None]:
        """With what it declares first, as in `if (auto error = call())`."""
        if node is None or node.type != "condition_clause":
            return [], self.optional(node)
        first, value = node.child_by_field_name("initializer"), node.child_by_field_name("value")
        before = self._clause(next(iter(first.named_children), None) if first else None)
        if value and value.type == "declaration":
            declared = list(self._variables(value, is_local=True))
            if declared:
                return [*before, *declared], forms.Name(declared[0].span, declared[0].name)
        if value is None or node.has_error:
            return before, forms.Unknown(self.parsed.span(node))
        return before, self.expression(value)

    def _range_loop(self, node: Node, span: Span, body: Statement) -> Statement:
        part = node.child_by_field_name
        whole, name, is_reference = self.declared(self.type(part("type")), part("declarator"))
        position, one = forms.Name(span, "the item's position"), forms.Number(span, 1)
        item = forms.Index(span, self._part(node, "right"), position)
        word = self.parsed.word(name) if name else ""
        variable = Variable(span, word, whole, item, is_reference=is_reference)
        counter = Variable(span, position.name, forms.AUTO, forms.Number(span, 0))
        step = forms.Assign(span, position, one, "+")
        loop = forms.Loop(span, None, forms.Block(body.span, (variable, body)), step)
        return forms.Block(span, (counter, loop))

    def _cases(self, body: Node, subject: Expression) -> Iterator[Statement]:
        """Each case runs if its own label fits, or one that falls through to it."""
        labels: list[Expression] = []
        for case in body.named_children:
            span, label = self.parsed.span(case), case.child_by_field_name("value")
            value = self.optional(label)
            labels.append(
                forms.Binary(span, "==", subject, value) if value else forms.Number(span, 1)
            )
            inner = [s for n in case.named_children if n != label for s in self._statements(n)]
            if inner:
                test = reduce(lambda a, b: forms.Binary(a.span, "||", a, b), labels)
                yield forms.If(span, test, forms.Block(span, tuple(inner)))
                labels = [] if isinstance(inner[-1], forms.Jump | forms.Block) else labels


def _storage(words: set[str]) -> forms.Storage:
    if "__shared__" in words:
        return "dynamic-shared" if "extern" in words else "shared"
    if words & {"__device__", "__constant__", "__managed__"}:
        return "device"
    return "static" if "static" in words else "automatic"
