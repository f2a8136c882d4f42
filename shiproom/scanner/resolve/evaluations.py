"""Which function evaluates which kind of term."""

from shiproom.scanner.resolve import calls, members, names, operations
from shiproom.scanner.resolve.evaluator import Effort, Evaluations, Evaluator
from shiproom.scanner.resolve.parameters import passed
from shiproom.scanner.resolve.project import Project
from shiproom.scanner.resolve.values import Constant, Definition, Table
from shiproom.scanner.syntax import terms

EVALUATIONS: Evaluations = {
    terms.Scalar: lambda _, term, context: [Constant(term.value, context.module, term.node)],
    terms.Items: lambda _, term, context: [Table(term, context)],
    terms.Declared: lambda _, term, context: [Definition(term.node, context)],
    terms.Either: lambda evaluator, term, context: evaluator.all(term.options, context),
    terms.Name: names.named,
    terms.Import: names.imported,
    terms.This: names.this,
    terms.Super: names.parent_classes,
    terms.Typed: calls.typed,
    terms.Member: members.dotted,
    terms.Element: members.element,
    terms.Loop: members.iterated,
    terms.Call: calls.returned,
    terms.Parameter: passed,
    terms.Operation: operations.computed,
    terms.Bytes: operations.buffer,
}


def new_evaluator(project: Project) -> Evaluator:
    return Evaluator(project, Effort.CALLERS, EVALUATIONS, members.member)
