"""Secrets are built from pieces here, so that scanners do not flag the repository."""

import base64
import json
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sleeptime.playbook.clip import clip
from sleeptime.playbook.redact import MARK, redact

BODY = "q7Zk" + "2mXw9RtB4vNc8LpD3sHf6JyG1aUe5oWi"
TOKENS = [
    *(
        prefix + BODY
        for prefix in ("sk-", "sk-ant-api03-", "sk-proj-", "sk_live_", "ghp_", "github_pat_")
    ),
    *(prefix + BODY for prefix in ("glpat-", "xoxb-12-", "AIza", "ya29.", "hf_", "npm_", "hvs.")),
    "sleeptime_" + "0f" * 32,
    "AKIA" + "Q7ZK2MXW9RTB4VNC",
    "123456789:" + "AA" + BODY,
    "eyJ" + "hbGciOiJIUzI1NiJ9." + "eyJ" + "zdWIiOiIxIn0." + BODY,
]
KEY_LINES = [base64.b64encode(random.Random(n).randbytes(48)).decode() for n in range(6)]
KEY_LINES.append("Qz9xT2w=")
BEGIN, END = (f"-----{side} RSA PRIVATE" + " KEY-----" for side in ("BEGIN", "END"))

# The secret stands between « and ».
MARKED = [
    "postgres://app:«s3cr3t»@db.internal:5432/app",
    "redis://:«p@ss:word»@cache/0",
    f"https://«{BODY}»@example.com/team/repo.git",
    f"https://example.com/blob?sv=1&sig=«{BODY}%3D»&se=2",
    f"https://example.com/v1?key=«{BODY}»&q=1",
    f"https://hooks.slack.com/services/«T01/B02/{BODY}»",
    "curl -H 'Authorization: Bearer «abc.def-ghi»' https://example.com",
    "Authorization: Basic «dXNlcjpwYXNz»",
    f"Authorization: «{BODY}»",
    f'headers = {{"Authorization": "Bearer «{BODY}»"}}',
    f"-H 'x-api-key: «{BODY}»'",
    "Cookie: «sid=abc123; theme=dark»\nHost: example.com",
    "Set-Cookie: «sid=abc123; Path=/»",
    "password=«hunter2»",
    "DB_PASSWORD_PROD\t= «hunter2»",
    "**Password:** «Summer2024!»",
    "X-Auth-Token: «abcdefghijklmnop»",
    "ENV DB_PASSWORD «hunter2»",
    "cut off here: password='«hunte»",
    "echo «hunter2» | sudo -S true",
    "mongodb+srv://app:«pa/ss»@db.internal/app",
    "{user: 'me', pass: '«hunter2»'}",
    'key="host=db password=«hunter2»"',
    "connect(user=me, password=«hunter2», port=1)",
    "password = '«correct horse battery»'",
    'password: str = "«hunter2»"',
    'password := "«hunter2»"',
    "'password' => '«hunter2»',",
    "db:\n  password: «swordfish»\n  port: 5432",
    "POSTGRES_PASSWORD: «mypassword»\n",
    "PGPASSWORD=«postgres» psql -h db",
    "DB_PASS=«p@ss(w0rd)&more»\nDB_HOST=db",
    "password=«tr0ub4dor&3»",
    "Server=db;User Id=sa;Password=«Str0ng!»;Encrypt=true",
    "export STRIPE_KEY=«abcdef123456»",
    f"aws_secret_access_key = «/{BODY}/x+Y»",
    'os.environ["API_TOKEN"] = "«abcdef»"',
    "client_secret=«abcdefgh»&grant_type=code",
    "API_KEY=«0f8fad5b-d9cb-469f-a165-70867728950e»",
    '{"token": "«opaque-value»", "count": 3}',
    '{"password":"«a \\"quoted\\" one»"}',
    f"//registry.example.com/:_authToken=«{BODY}»",
    '{"auth": "«dXNlcjpodW50ZXIyMTIzNDU2»"}',
    "- name: DB_PASSWORD\n  value: «hunter2»\n",
    "<password>«hunter2»</password>",
    "пароль: password='«пароль»'",
    "tool --password «hunter2» --verbose",
    "tool --password=«swordfish» --verbose",
    "tool --api-key '«abc def»'",
    '["tool", "--token", "«abcdef»"]',
    "mysql -u root -p«hunter2» shop",
    "mysqldump -p'«hunter 2»' shop",
    "curl -s -u admin:«hunter2» https://example.com",
    "curl -X POST \\\n  --user 'admin:«hunter2»' https://example.com",
    "sshpass -p «hunter2» ssh host",
    "docker login -u me -p «hunter2» example.com",
    "redis-cli -h cache -a «hunter2» ping",
    "machine example.com login me password «hunter2»",
    "CREATE USER app IDENTIFIED BY '«hunter2»';",
    "my password is «hunter2» so log in",
    "My password is «swordfish»",
    "the password for staging is «Tr0ub4dor», thanks",
    f"the API key is «{BODY}»",
    "use the password «Tr0ub4dor» to log in",
    f"here is my api key: «{BODY}»",
]
READABLE = [
    "token = get_token()",
    "def sign(key: str, token: Token, password: str | None = None) -> bytes:",
    "password = self.cleaned_data['password']",
    "login(user=user, password=password, token=self.token)",
    "password = raw_password\n",
    "token = refreshedURLSessionHandle\n",
    "First pass: `greeting`, then ok ? 'pass' : 'fail'",
    "PASSWORD_MIN_LENGTH=8 SECRET_NAME=db-creds AWS_ACCESS_KEY_FILE=creds.txt",
    "if password == expected:",
    "apiKey: process.env.OPENAI_API_KEY,",
    "token: ${{ secrets.GITHUB_TOKEN }}",
    'API_KEY="$API_KEY" PASSWORD=$PW TOKEN=$(cat file) ./run',
    "API_KEY=<your key> SECRET_KEY=sk-... TOKEN=***",
    'print("password: " + password + "!")',
    "id = Column(primary_key=True); sorted(rows, key=len)",
    '{"key": "name", "max_tokens": 4096, "input_cost_per_token": 0.000003}',
    "--- PASS: TestParse2JSONLFiles3 (0.00s)",
    "PWD=/home/me/src SSH_KEY=~/.ssh/id_ed25519 BYPASS=1",
    "commit 9fceb02d0ae598e95dc970b74767f19372d61af8",
    "\n".join(["e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"] * 3),
    "session 0f8fad5b-d9cb-469f-a165-70867728950e",
    "https://example.com:8080/a@b ssh://git@example.com/team/repo.git",
    "mkdir -p build && mysql -u root -p shop && docker run -u 1000:1000 -p 80:80 app",
    "usage: tool [--password PASSWORD] [--token TOKEN] --password-stdin",
    "the password is wrong, and my password is expired.",
    "Error: invalid token: expected a name",
    "Authorization: Bearer $TOKEN, using Bearer authentication",
    "task-management-system-for-everyone sk-learn-is-a-python-library",
    f'if text.startswith("{BEGIN}") and text.endswith("{END}"):',
    "Flights are identified by flight number",
]


def secret_of(marked):
    return marked[marked.index("«") + 1 : marked.index("»")]


def unmarked(marked):
    return marked.replace("«", "").replace("»", "")


@pytest.mark.parametrize("token", TOKENS, ids=lambda token: token[:6])
@pytest.mark.parametrize("around", ["{}", "use {} now", '"a\\n{}\\n"', "é{}é", "\x1b[1m{}"])
def test_a_provider_token_goes_wherever_it_stands(token, around):
    assert redact(around.format(token)) == around.format(MARK)


@pytest.mark.parametrize("marked", MARKED)
def test_only_the_secret_goes(marked):
    assert redact(unmarked(marked)) == marked.replace(f"«{secret_of(marked)}»", MARK)


@pytest.mark.parametrize("marked", MARKED)
def test_a_secret_goes_from_a_calls_arguments_which_stay_json(marked):
    clean = json.loads(redact(json.dumps({"path": "/a", "content": unmarked(marked)})))
    assert clean == {"path": "/a", "content": redact(unmarked(marked))}


@pytest.mark.parametrize("text", READABLE)
def test_code_hashes_paths_and_prose_stay_readable(text):
    assert redact(text) == text
    assert redact(json.dumps([text])) == json.dumps([text])


@pytest.mark.parametrize("joint", ["\n", "\r\n", "\\n", "\\\\n", "\n    12→", "\n+", '" +\n  "'])
@pytest.mark.parametrize(
    "lines",
    [[BEGIN, *KEY_LINES, END], [BEGIN, *KEY_LINES], [BEGIN, KEY_LINES[0][:30]], [*KEY_LINES, END]],
    ids=["whole", "no end", "barely begun", "no start"],
)
def test_a_private_key_goes_even_when_cut_off_or_escaped(lines, joint):
    clean = redact("before " + joint.join(lines))
    assert clean.startswith("before ")
    assert not [line for line in KEY_LINES if line[2:8] in clean]


def test_the_middle_of_a_private_key_goes():
    assert redact("\n".join(KEY_LINES[1:4])) == MARK


def test_a_numeric_password_leaves_json_valid():
    assert json.loads(redact('{"password": 12345678, "n": 1}')) == {"password": MARK, "n": 1}


PIECES = st.sampled_from(
    [
        *"\"'\\\n =:,{}[]@é\ud800",
        *("password", "password=", "token: ", "API_KEY=", "://u:", "--token ", "Cookie: a="),
        *("hunter2", "my password is ", "curl -u a:", "Bearer ", "mysql -p", MARK, BEGIN, END),
        *(BODY, TOKENS[0], TOKENS[-3], KEY_LINES[0]),
    ]
)
TEXTS = st.lists(PIECES, max_size=12).map("".join)


@settings(max_examples=500)
@given(TEXTS)
def test_redacting_twice_changes_nothing_more(text):
    assert redact(redact(text)) == redact(text)


@settings(max_examples=300)
@given(st.dictionaries(TEXTS, TEXTS | st.integers() | st.lists(TEXTS, max_size=3), max_size=3))
def test_any_json_stays_json(value):
    clean = redact(json.dumps(value))
    assert isinstance(json.loads(clean), dict)
    assert redact(clean) == clean


@given(st.text(), st.integers(0, 40))
def test_clipping_keeps_within_its_limit_and_leaves_short_text_alone(text, limit):
    assert len(clip(text, limit)) <= limit
    assert (clip(text, limit) == text) == (len(text) <= limit)


def test_clipping_keeps_the_head_and_the_tail():
    assert clip("head" + "." * 100 + "tail", 15) == "head\n[...]\ntail"
