"""Secrets are built from pieces here, so that scanners do not flag the repository."""

# Other scripts' punctuation is meant.
# ruff: noqa: RUF001

import base64
import json
import random
import string

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sleeptime.playbook.clip import clip
from sleeptime.playbook.redact import MARK, may_be_secret, redact

BODY = "q7Zk" + "2mXw9RtB4vNc8LpD3sHf6JyG1aUe5oWi"
HEX = "9f86d081" + "884c7d65" * 3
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
    "I set the password to «Rhubarb#42» for you",
    'smtp.login(sender, "«qwhzvbnrtplkmjdx»")',
    f"scan -Dscanner.login=«{HEX}»",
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
    "redis-cli -a «tulipgarden» ping",
    "machine example.com login me password «hunter2»",
    "CREATE USER app IDENTIFIED BY '«hunter2»';",
    "my password is «hunter2» so log in",
    "My password is «swordfish»",
    "the password for staging is «Tr0ub4dor», thanks",
    f"the API key is «{BODY}»",
    "use the password «Tr0ub4dor» to log in",
    f"here is my api key: «{BODY}»",
    "password: «butterfly»",
    "set -x API_TOKEN «swordfish»",
    '{"SecretString": "«swordfish»"}',
    "app:«swordfish»@tcp(db:3306)/shop",
    "${DB_PASSWORD:-«postgres»}",
    'password = "«SuperSecret»"',
    "POSTGRES_PASSWORD=«my_password»",
    "passphrase: «horse battery staple orange»\n",
    "Key       Value\n---       -----\npassword  «swordfish»",
    "sqlcmd -U sa -P «correcthorse» -Q go",
    "DB_PASSWORD=«x(9fk;&»",
    "пароль: «хризантема»",
    "PIN: «4821»",
    "your one-time OTP is «482913».",
    "the new one: «Tr0ub4dor&3», keep it safe",
    f"it printed «{BODY}» and stopped",
    "it printed «acme_k3j9x0q2m8z7w1p5v6b4n8d2f0g7h3»",
    f"https://example.com/forecast?q=Oslo&appid=«{HEX}»&units=metric",
    f"GET /rates.json?app_id=«{HEX}» HTTP/1.1",
    f"https://example.com/v3/«{HEX}»/latest",
    f'  + set {{\n      + name  = "agent.appKey"\n      + value = "«{HEX}»"',
    "    7→- name: DB_PASSWORD\n    8→  value: «hunter2»\n",
    f"https://example.com/bot«123456789:AA{BODY}» 409",
    f"$ cat config/master.key\n«{HEX}»",
    "$ cat secrets/db_password.txt\n«hunter2»\n",
    "define( 'AUTH_KEY',     '«<q7Zk2m{Xw<9@R*t=B}4; v;Nc#8L-/p(D3$?s%H[»' );",
    "x = '«<q7Zk2m{Xw<9@R*t=B}4; v;Nc#8L-/p(D3$?s%H[»';",
    "DEBUG=1\nSECRET_KEY=«$q7z;k2=m(xw9&rt=b4^vn*c8!lp»\n",
    # Personal data.
    "write to «ana.silva+shop@example.co.uk», please",
    "Author: Ana <«ana@example.com»>",
    "https://example.com/find?email=«ana%40example.com»&page=2",
    "my card is «4111 1111 1111 1111» 123",
    "paid with «5555555555554444».",
    "Amex «3782-822463-10005»",
    "card number: «1234 5678 9012 3456»",
    "send it to «DE89 3704 0044 0532 0130 00» EUR",
    "«GB82WEST12345698765432»",
    "he is «536-90-4399»",
    "ssn=«536904399»",
    "passport number «X1234567»",
    "NI «AB 12 34 56 C»",
    "soy «12345678Z»",
    "sou «390.533.447-05»",
    "sono «RCCMNL83S18D969H»",
    "我是 «11010519491231002X»",
]
# Any of VALUES goes where § stands.
VALUES = ["hunter2x", "Tr0ub4" + "dor&3", "Winter-Maple-42", BODY[:14], HEX]
PLACES = [
    "anytool -u admin -p § shop",
    "anytool -U sa -P§",
    "ldapsearch -D cn=admin -w § -b dc=example",
    "smbclient //host/share -U bob%§",
    "xfreerdp /u:bob /p:§ /v:host",
    "keytool -list -storepass § -keystore a.jks",
    "net user bob § /add",
    "echo 'bob:§' | chpasswd",
    "set -gx DEPLOY_TOKEN §",
    "COOKIE_SALT=§",
    "GH_PAT: §",
    "${DB_PASSWORD:-§}",
    "requirepass §",
    "args:\n  - --db-password\n  - §",
    "password: >-\n  §",
    '{"ParameterKey": "DBPassword", "ParameterValue": "§"}',
    'variable "db_password" {\n  type = string\n  default = "§"\n}',
    '<add key="SmtpPassword" value="§" />',
    "<key>APIToken</key>\n<string>§</string>",
    "<Password><![CDATA[§]]></Password>",
    "define('MAIL_PASSWORD', '§');",
    "os.getenv('API_TOKEN', '§')",
    'const key = process.env.API_KEY || "§";',
    'source.setPassword("§");',
    'requests.get(url, auth=("bob", "§"))',
    'DriverManager.getConnection(url, "app", "§");',
    '#define WIFI_PASS "§"',
    "ALTER ROLE app PASSWORD '§';",
    "INSERT INTO users (name, password) VALUES ('bob', '§');",
    "https://bob:a/§@example.com/x",
    "shop:§@tcp(db:3306)/shop",
    "sqlplus scott/§@orcl",
    "| user | password |\n|---|---|\n| bob | § |",
    "user,password,role\nbob,§,admin",
    "NAME    TOKEN    AGE\nci      §    3d",
    "Your temporary password:\n\n§",
    "Use § as the password.",
    "Das Kennwort lautet §.",
    "La contraseña es §",
    "Пароль от базы: §",
    "数据库密码是§，请保密",
    "パスワード：§",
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
    "git@github.com:x/y deploy@git.example.com:team/shop.git ssh -p 22 root@db.example.com",
    "pkg@1.2.3 @scope/pkg@2.0.0-beta.rc npm:left-pad2@1.3.0 icon@2x.png getty@tty1.service",
    "+@pytest.fixture\nnoreply@example.com",
    "at 1767353410123456, 2027-01-02T11:30:10Z, 20270102113010, 270102-1130, 0.4111111111111111",
    '{"order_id": 4111111111111111, "tweet": 1453489038376132613, "n": 4111111111111112}',
    "toolu_01A09q90qw90lq917835lq9X call_Zq7Lm2Xc9Rt4VbK3j9x0Q2m8 PRRT_kwDOQ7Zk2mXw9RtB",
    f'"integrity": "sha512-{KEY_LINES[0]}==", "id": "{BODY}"',
    f"example.com/lib v1.2.3 h1:{KEY_LINES[1][:43]}=",
    f"/var/folders/0d/T/tmp.0b7R4HZKoW/out dist/assets/index-{BODY[:12]}.js",
    "getUInt32LEFromBase64URLString XMLHttpRequest2D convertUTF8ToISO88591",
    "the password is hashed with argon2id and sha256, see auth/password2.py:12",
    "(pass) parses a token [0.22ms]; pass `--keep` to it",
    "cargo test -p shop-core2 && tsc -p tsconfig.json && ssh -p 2222 db && ls -a v2",
    f"https://example.com/a?ref={HEX}9fceb02d&md5={HEX}&trace_id={HEX}&userId={HEX}",
    f"code-insights\n{HEX}|/private/var/folders/3p/d40r6905j7x7x53n8235y/T",
    "if (/^(?:[A-Z]{2}\\d+|v[0-9]*)$/.test('${name}; a[i]+=f(x1, y2) && !done')) {",
    "9fceb02 Fix the token refresh in commit 9fceb02d0ae598e95dc970b74767f19372d61af8",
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


@pytest.mark.parametrize("place", PLACES)
def test_a_secret_goes_whatever_the_syntax_or_language(place):
    for value in VALUES:
        text = place.replace("§", value)
        for clean in (redact(text), json.loads(redact(json.dumps(text)))):
            assert MARK in clean
            assert value[:4] not in clean
            assert value[-4:] not in clean


def test_characters_of_several_bytes_do_not_shift_what_is_redacted():
    text = "é → 🔑 пароль: {0}\n日本語 pass={0} ✓\n" * 3
    assert redact(text.format("hunter2")) == text.format(MARK)


def test_a_very_long_secret_goes_whole():
    assert redact(f'secret = "{"9f86d081" * 200}"') == f'secret = "{MARK}"'


@pytest.mark.parametrize("alphabet", ["", "+/", "-_"])
def test_nearly_every_random_string_goes_without_a_name(alphabet):
    pick, alphabet = random.Random(0), string.ascii_letters + string.digits + alphabet
    texts = [f"got {''.join(pick.choices(alphabet, k=32))} back" for _ in range(300)]
    assert sum(redact(text) == f"got {MARK} back" for text in texts) >= 294


@pytest.mark.parametrize("place", ["define( 'NONCE_SALT',    '§' );", '{"signingKey": "§"}'])
def test_nearly_every_quoted_value_full_of_punctuation_goes_whole(place):
    pick, alphabet = random.Random(0), string.printable[:95].translate(dict.fromkeys(b"'\"\\"))
    texts = [place.replace("§", "".join(pick.choices(alphabet, k=64))) for _ in range(200)]
    assert sum(redact(text) == place.replace("§", MARK) for text in texts) >= 196


@pytest.mark.parametrize(
    "field",
    [
        "0f8fad5b-d9cb-469f-a165-70867728950e",
        "rollout-2027-01-02T11-30-10-0f8fad5b-d9cb-469f-a165-70867728950e",
        "ses_3a1bC9dEfffeQ7Zk2mXw9RtB4v",
        HEX,
        "V1StGXR8_Z5jdHi6B-myT",
        "01ARZ3NDEKTSV4RRFFQ69G5FAV",
        "/home/ana@example.com/src/password-reset2",
        "/Users/ana/Library/CloudStorage/GoogleDrive-ana@example.com/My Drive",
        "git@github.com:acme/token-service2.git",
        "ana@git.example.com:shop",
        "https://ana@git.example.com/acme/secrets/api2go",
        "ssh://git@example.com:2222/acme/passwords-v2024.git",
    ],
)
def test_session_ids_folders_and_remotes_are_unchanged(field):
    assert redact(field) == field


@pytest.mark.parametrize(
    ("value", "name"),
    [
        *((value, "-P") for value in ("hunter2", "S3cret!x", "correcthorse", "main")),
        *(("hunter2", name) for name in ("", "-x", "--anything", "ANYTHING")),
        ("correcthorse", "-x"),
        ("correcthorse", ""),
        ("main", "--db-pass"),
        ("123456", "--password"),
        ("postgres://app:pw@db/app", "--url"),
        (MARK, "--anything"),
    ],
)
def test_a_possible_password_may_be_secret(value, name):
    assert may_be_secret(value, name)


@pytest.mark.parametrize(
    ("value", "name"),
    [
        *(
            (value, "-p")
            for value in ("5432", "80:80", "src/app", "./a", "1.2.3", "true", "$PW", "")
        ),
        ("main", "-b"),
        ("development", "NODE_ENV"),
        ("4096", "--max-tokens"),
        ("30s", "--timeout"),
    ],
)
def test_numbers_paths_versions_and_words_named_otherwise_are_no_secret(value, name):
    assert not may_be_secret(value, name)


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
    assert redact("\n".join(KEY_LINES[1:4])).split() == [MARK] * 3


def test_a_numeric_password_leaves_json_valid():
    assert json.loads(redact('{"password": 12345678, "n": 1}')) == {"password": MARK, "n": 1}


PIECES = st.sampled_from(
    [
        *"\"'\\\n =:,{}[]@é\ud800",
        *("password", "password=", "token: ", "API_KEY=", "://u:", "--token ", "Cookie: a="),
        *("hunter2", "my password is ", "curl -u a:", "Bearer ", "mysql -p", MARK, BEGIN, END),
        *("a@b.co", "4111111111111111", " -p ", "|", "\t", "密码：", "pin ", "S3cret!x", "login("),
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
