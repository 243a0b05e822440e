import pytest

from sparksleuth.model.secrets import SecretMasker
from sparksleuth.report.tables import export_tables
from tests.support.results import report_text
from tests.support.synthetic import Log, Node


@pytest.mark.parametrize(
    "template",
    [
        "jdbc:postgresql://db/hr?user=etl&password={}&ssl=true",
        "jdbc:sqlserver://db;PWD={};x=1",
        "https://{}@host/path",
        "jdbc:oracle:thin:{}@db:1521/x",
        "https://acct.blob.core.windows.net/c?sv=1&sig={}",
        "https://s3/x?X-Amz-Signature={} failed",
        "Map(url -> u, password -> {}, user -> etl)",
        "[path=/x, apiKey={}], Append",
        '{{"client_secret": "{}"}}',
        "OPTIONS (user 'etl', password '{}')",
        "SparkSubmit --conf spark.hadoop.fs.s3a.access.key={} app.jar",
        "job.py --db-password {} --verbose",
        "fs.azure.account.key.acct.dfs.core.windows.net={}",
        "Authorization: Bearer {}",
        "accessToken: {}",
        '.option("password", "{}").load()',
        "spark.conf.set('fs.azure.account.key.acct.dfs.core.windows.net',\n  '{}')",
        'os.environ["DB_PASSWORD"] = "{}"',
        "password   =   {}",
        "password:\t{}",
        "dbpwd={}",
        "login failed for user:etl,password:{} on db",
        "{{fs.s3a.secret.key:{}}}",
        "accessToken:'{}'",
        "List((user,etl), (password,{}), (ssl,true))",
        "(spark.hadoop.fs.s3a.access.key,{})",
        "password=b'{}'",
        'OPTIONS (password \\"{}\\")',
        "CREATE USER etl IDENTIFIED BY '{}'",
        "{{'Authorization': 'Basic {}'}}",
        "url=jdbc%3Fpassword%3D{}%26ssl",
    ],
)
def test_only_the_secrets_value_is_masked(template):
    secret = {"https://{": "etl:p@ss,w0rd", "jdbc:orac": "etl/hunter2"}.get(
        template[:9], "hunter2+x="
    )
    masker = SecretMasker()
    masked = masker.text(template.format(secret))
    assert masked == template.format("[redacted]")
    assert masker.text(masked) == masked


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ('password="{}" user="etl"', 'a\\"b'),
        ("(password,{})", "a b#1)c"),
        ("password:{}", "string1"),
        ("s3n://{}@bucket/path", "AKIAEXAMPLE:ab/cd+ef"),
        ("https://{}@github.com/team/repo", "ghp_" + "a1" * 18),
        ("bad key '{}' given", "-----BEGIN PRIVATE KEY-----\nMIIE/v\n-----END PRIVATE KEY-----"),
    ],
)
def test_a_secret_of_an_odd_shape_is_masked_whole(template, secret):
    assert SecretMasker().text(template.format(secret)) == template.format("[redacted]")


@pytest.mark.parametrize("opening", ["password={ ", "jdbc:oracle:thin:", "://a:", "'basic a"])
def test_a_long_text_of_unclosed_secrets_is_masked_to_its_end(opening):
    masked = SecretMasker().text(opening * 30_000 + " @ pwd=hunter2")
    assert masked.endswith(" @ pwd=[redacted]")


def test_an_anchored_redaction_regex_finds_its_key_inside_a_text():
    masker = SecretMasker()
    masker.learn({"spark.redaction.regex": "^pin$"})
    assert masker.text("login with pin=1234") == "login with pin=[redacted]"


@pytest.mark.parametrize(
    "text",
    [
        "HashAggregate(keys=[token#12], functions=[count(1)])",
        "Filter (password#3 = secret#4)",
        'users.select("token", "name")',
        "description='basic checks on orders'",
        "ReadSchema: struct<password:string,token:string>",
        "struct<secret:array<int>,pwd:decimal(9,2),api_key:bigint,password:str...",
        "PushedFilters: [EqualTo(token,the), In(secret,[1,2])]",
        "StructField(password,StringType,true)",
        "top pairs (token,count) of (password,name,email) and (secret, id)",
        "hdfs://token:8020/x arn:aws:secretsmanager:eu-west-1:1:secret:prod secret::text",
        "(spark.db.password,*********(redacted))",
        "at org.apache.spark.ml.feature.Tokenizer.transform(Tokenizer.scala:44)",
        "SecretManager$InvalidToken: expired",
        "abfss://container@account.dfs.core.windows.net/x",
        "spark://CoarseGrainedScheduler@host:7077",
        "spark.shuffle.sort.bypassMergeThreshold=200 assignment=3",
    ],
)
def test_look_alikes_stay(text):
    assert SecretMasker().text(text) == text


def test_secret_properties_leave_only_their_keys():
    logged = {
        "spark.db.pass": "a",
        "spark.my.apiKey": "b",
        "spark.options": "-Dtoken=c",
        "spark.tenant.pin": "d",
        "spark.redaction.regex": "(?i)tenant",
        "spark.shuffle.sort.bypassMergeThreshold": "200",
    }
    masker = SecretMasker()
    masker.learn(logged)
    assert masker.properties(logged).values == {"spark.shuffle.sort.bypassMergeThreshold": "200"}
    assert masker.text("tenant.pin=1234 x=1") == "tenant.pin=[redacted] x=1"


def test_a_redaction_regex_that_will_not_compile_masks_every_property():
    masker, logged = SecretMasker(), {"spark.redaction.regex": "(", "spark.master": "yarn"}
    masker.learn(logged)
    assert masker.properties(logged).masked_keys == set(logged)


def test_no_output_holds_a_secret(tmp_path):
    url = "jdbc:mysql://db/x?password=hunter2"
    log = Log(conf={"spark.x.apiKey": "k3y-0f-the-job", "spark.x.url": url}, name=url)
    scan = Node(f"Scan {url}", url, metadata={"Location": url})
    query = log.query(scan, description=url, details=url, conf={"url": url})
    reason = {"Reason": "ExceptionFailure", "Description": f"key k3y-0f-the-job refused by {url}"}
    log.stage([10], execution=query, nodes=[scan], name=url, reason=reason, failure=url)
    log.remove_executor("1", at_ms=5, reason=url)
    run = log.end().run()
    export_tables(run, tmp_path)
    written = report_text(run) + "".join(f.read_text("utf-8") for f in tmp_path.iterdir())
    assert "password=[redacted]" in written
    assert "hunter2" not in written
    assert "k3y-0f-the-job" not in written
