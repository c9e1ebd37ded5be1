"""Machine credentials and password columns are never stored. What people ask for is."""

import pytest

from infra.knowledge.indexing.masking import MASK, masked
from infra.knowledge.types import Scope
from infra.readers.document import Document, Section

# Put together here, so that no scanner takes this file for a leak.
RANDOM = "q7Zk2" * 6
AWS_ID = "AKIA" + "Q7ZK2EXAMPLE0001"
PEM = "-----BEGIN RSA PRIVATE" + " KEY-----\nMIIEow\nq7Zk2\n-----END RSA PRIVATE" + " KEY-----"
SECRETS = {
    "Connect to postgresql://app:{}@db.example.com/prod.": "s3cr@t!pw",
    "redis://:{}@cache:6379": "hunter",
    "The key id is {}.": AWS_ID,
    "aws_secret_access_key = {}": "wJalrXUtnFEMI/K7MDENG/bPxRfiCY9ExampleKey",
    "Secret access key: {}": "wJalrXUtnFEMI/K7MDENG/bPxRfiCY9ExampleKey",
    "Our API key is `{}`, so keep it safe.": RANDOM,
    "API 키는 {} 입니다.": RANDOM,
    'curl -H "Authorization: Bearer {}"': RANDOM,
    "Use {} for the bot.": f"xoxb-123-{RANDOM}",
    "{}": f"ghp_{RANDOM}",
    "```\n{}\n```": PEM,
    "https://hooks.slack.com/services/{}": f"T01/B01/{RANDOM}",
    "export DB_PASSWORD={}": "correcthorse",
    "PGPASSWORD={} psql -h db": "tiger",
    "docker run -e DB_PASS={} image": "tiger99",
    "db:\n  password: {}\n  host: db": "correcthorse",
    '{{"clientSecret": "{}"}}': "swordfish",
    "Server=db;User Id=sa;Password={};": "Tr0ub4dor",
    "| Site | Admin password | Owner |\n|---|---|---|\n| Bank | {} | Dana |": "two words",
    "| 사이트 | 비밀번호 |\n| --- | --- |\n| 은행 | {} |": "4821",
    "| Site | User | Pass |\n|---|---|---|\n| Bank | dana | {} |": "zebra",
    "| Host | db_pass |\n|---|---|\n| prod | {} |": "zebra",
    "| Service | Token |\n|---|---|\n| CI | {} |": RANDOM,
    "| Site | Password (prod) |\n|---|---|\n| Bank | {} |": "zebra",
    "| login | login_totp |\n|---|---|\n| dana | {} |": RANDOM,
    "| Setting | Value |\n|---|---|\n| `DB_PASSWORD` | {} |": "letmein42",
    "| Setting | Value |\n|---|---|\n| API key | {} |": RANDOM,
    "export DB_PASSWORD='{}'": "two words",
    "mysql -u root -p{} shop": "S3cretPw",
    "curl -s -u admin:{} https://example.com": "Hunter22",
    "helm install --password {}": "Hunter23",
}
KEPT = [
    "The office wifi password is Sunflower-42, on the network Guest.",
    "Wifi password: Sunflower-42",
    "Network: Office\nPassword: Sunflower-42",
    "WiFi-Password: Sunflower-42",
    "사무실 와이파이 비밀번호: sunflower42",
    "비밀번호: sunflower42",
    "postgresql://vouch:PASSWORD@db.example.com and https://me:${TOKEN}@example.com:8080/a@b",
    "API_KEY=<your key>\nSECRET_KEY=your-secret-key\nTOKEN=xxxxxxxx\nMAX_TOKEN=4096",
    "password = settings.db_password\ntoken: str\nconnect(password=password)\nsecret = load()",
    "Call hf_hub_download with an sk-learn-compatible-model-name.",
    "The commit is 9babb55c0ffee9babb55c0ffee9babb55c0ffee1.",
    "| System | Needs password | Password policy |\n|---|---|---|\n| VPN | Yes | 12 characters |",
    "| Suite | Tests that pass |\n|---|---|\n| Unit | 164/164 |",
    "| User | Bus pass |\n|---|---|\n| Dana | Zones 1 to 3 |",
    "| Course | Pass | Fail |\n|---|---|---|\n| First aid | 31 | 2 |",
    "| Token | Colour |\n|---|---|\n| brand-primary | #0044ff |",
    "| Setting | Value |\n|---|---|\n| Wifi password | sunny-42 |\n| DB_PASSWORD | required |",
    "mysql -u root -p shop --port 3306\nThe --password option asks for it.",
    'labels = {"password": "Enter it here"}',
]


def document(text):
    return Document("Title", [Section(("Place",), text)])


@pytest.mark.parametrize(("context", "secret"), SECRETS.items())
def test_a_credential_is_masked_and_counted(context, secret):
    result = masked(document(context.format(secret)))
    assert result.sections[0].text == context.format(MASK)
    assert result.warning.endswith(": 1")


@pytest.mark.parametrize("text", KEPT)
def test_what_is_written_for_people_stays(text):
    assert masked(document(text)) == document(text)


async def test_nothing_masked_is_stored_embedded_or_found(library):
    files = {
        "passwords.csv": "site,user,password\nbank,dana,Tr0ub4dor\nmail,lee,swordfish\n",
        "deploy.html": f"<h1>Deploy</h1><p>Set AWS_ACCESS_KEY_ID to {AWS_ID}.</p>"
        "<p>DB_PASSWORD=correct_horse9</p><p>The wifi password is Sunflower-42.</p>",
    }
    knowledge = await library.indexed(files)
    stored = str(await library.db.values("SELECT text FROM knowledge_passages"))
    sent = str([call.body for call in library.model.of("embeddings")])
    for secret in ("Tr0ub4dor", "swordfish", AWS_ID, "horse9"):
        assert secret not in stored + sent
    assert "Sunflower-42" in str(await knowledge.search("wifi password", Scope(members=True)))
    report = await knowledge.reindex()
    assert [each.reason[-1] for each in report.warned] == ["2", "2"]
