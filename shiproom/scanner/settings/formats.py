"""Which format a settings file is in, by its name."""

import re

TEMPLATE_SUFFIX = re.compile(
    r"(\.(j2|jinja2?|tmpl|tpl|gotmpl|ctmpl|tftpl|template|erb|epp|mustache|hbs|in|dist|example|sample|default))+$"
)
SUFFIXES = {
    **dict.fromkeys((".yaml", ".yml", ".sls"), "yaml"),
    **dict.fromkeys((".json", ".jsonc"), "json"),
    **dict.fromkeys((".tf", ".tfvars", ".hcl", ".tofu", ".nomad"), "terraform"),
    **dict.fromkeys((".sh", ".bash", ".zsh", ".ksh", ".envrc", ".bashrc", ".zshrc", ".profile"), "shell"),
    **dict.fromkeys(
        (".conf", ".cfg", ".nginx", ".vhost", ".htaccess", ".inc", ".cnf", ".cf", ".ovpn"), "conf"
    ),
    **dict.fromkeys((".properties", ".security", ".env", ".ini", ".toml", ".service"), "properties"),
    **dict.fromkeys((".options", ".vmoptions", ".jvmopts"), "properties"),
    ".xml": "xml",
    ".mk": "make",
}
# A file in one of these counts as read even if it sets nothing. The others are mostly data.
PROGRAMS = ("conf", "caddy", "shell", "terraform")
NAMES = (
    (re.compile(r"(?i)(^|[./])(docker|container)file([.-][^/]*)?$"), "dockerfile"),
    (re.compile(r"(?i)(^|[./])caddyfile([.-][^/]*)?$|\.caddy$"), "caddy"),
    (re.compile(r"(^|/)(GNUm|M|m)akefile$"), "make"),
    (re.compile(r"(^|/)go\.(mod|work)$"), "go.mod"),
    (re.compile(r"(^|/)(\.env\.[^/]*|Procfile|jvm\.config)$"), "properties"),
    (
        re.compile(r"(^|/)(sshd?_config|\.?ssh/config|(sites-(available|enabled)|conf\.d|nginx)/[^/]+)$"),
        "conf",
    ),
)
# Media, archives, built files, prose, and records of what some program did.
NO_SETTINGS = re.compile(
    r"""(?x)(?i:\.(png|jpe?g|gif|svg|ico|icns|webp|bmp|tiff?|psd|mp[34]|wav|ogg|webm|mov|woff2?|[ot]tf|eot|pdf|docx?|xlsx?
    |zip|gz|tgz|bz2|xz|zst|7z|tar|[jw]ar|whl|deb|rpm|so|a|o|dll|dylib|exe|bin|dat|db|sqlite3?|class|py[cio]|wasm|mo|pot?
    |twig|map|s?css|less|x?html?|mdx|markdown|rdoc|pod|tex|textile|org|asciidoc|man|[1-9]|log|out|lock|sum|patch|diff|snap|golden
    |[ct]sv|jsonl|ndjson|sarif|scan|proto|graphql|rego|sql|xsd|drawio|feature|bats|asc|sig|gpg|flow))$
    |^(?i:readme|change(s|log)|news|history|licen[cs]e|copy(ing|right)|notice|authors|todo|metadata|record|pkg-info)\b
    |^\.(git|docker|helm|npm)(ignore|attributes|modules|keep)$|^known_hosts$"""
)
SHEBANG = re.compile(r"#!.*\b(ba|da|z|k|a)?sh\b")


def may_hold_settings(name: str) -> bool:
    return not NO_SETTINGS.search(TEMPLATE_SUFFIX.sub("", name))


def format_of(path: str) -> str:
    """Empty where the name does not say. A template is in the format of the file that it makes."""
    plain = TEMPLATE_SUFFIX.sub("", path)
    name = plain.rpartition("/")[2]
    by_suffix = SUFFIXES.get(name[name.rfind(".") :].lower())
    if not by_suffix and not may_hold_settings(name):
        return ""
    return by_suffix or next((each for pattern, each in NAMES if pattern.search(plain)), "")
