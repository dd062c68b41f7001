"""The directive ``command-options``: every command and option, read from the parser itself."""

from argparse import Action, ArgumentParser, HelpFormatter, _SubParsersAction

from docutils import nodes
from sphinx.application import Sphinx
from sphinx.util.docutils import SphinxDirective

from crm._tool.options import parser


def _entry(command: ArgumentParser, action: Action) -> nodes.definition_list_item:
    # argparse has no public way to list a parser's options or to spell one.
    values = HelpFormatter(command.prog)._format_args(action, action.dest.upper())
    spelling = f"{', '.join(action.option_strings)} {values}".strip()
    name = action.option_strings[-1] if action.option_strings else action.dest
    anchor = nodes.make_id(f"{command.prog} {name}")
    text = f"{action.help}{'; required' if action.required else ''}"
    return nodes.definition_list_item(
        "",
        nodes.term("", "", nodes.literal("", spelling), ids=[anchor]),
        nodes.definition("", nodes.paragraph("", text)),
    )


def _section(command: ArgumentParser) -> nodes.section:
    section = nodes.section("", nodes.title("", command.prog), ids=[nodes.make_id(command.prog)])
    section += nodes.paragraph("", command.description or "")
    if command.epilog and not command._subparsers:
        examples = "\n".join(line.strip() for line in command.epilog.splitlines()[1:])
        section += nodes.literal_block(examples, examples, language="sh")
    for group in command._action_groups:
        actions = [a for a in group._group_actions if not isinstance(a, _SubParsersAction)]
        if actions and group not in (command._positionals, command._optionals):
            section += nodes.rubric("", (group.title or "").capitalize())
        if actions:
            entries = (_entry(command, action) for action in actions)
            section += nodes.definition_list("", *entries, classes=["simple", "command-options"])
    return section


class CommandOptions(SphinxDirective):
    def run(self) -> list[nodes.Node]:
        self.env.note_dependency(parser.__code__.co_filename)
        top = parser()
        (commands,) = (a for a in top._actions if isinstance(a, _SubParsersAction))
        return [_section(command) for command in (top, *commands.choices.values())]


def setup(app: Sphinx) -> None:
    app.add_directive("command-options", CommandOptions)
