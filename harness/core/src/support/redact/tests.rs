use rstest::rstest;

use super::*;
use crate::support::files::{self, Scratch};

fn of_command(command: &str) -> Redactor {
    let mut redactor = Redactor::default();
    redactor.add_command(command);
    redactor
}

#[rstest]
#[case("curl -u bob:hunter2 x", "curl -u SECRET x")]
#[case("curl -fsSLu 'bob:a b' x", "curl -fsSLu 'SECRET' x")]
#[case("curl -H 'X-Api-Key: hunter2' x", "curl -H 'X-Api-Key: SECRET' x")]
#[case("curl -H 'Authorization: Bearer hunter2'", "curl -H 'Authorization: Bearer SECRET'")]
#[case(r#"curl -d '{"password": "hunter2"}'"#, r#"curl -d '{"password": "SECRET"}'"#)]
#[case("git clone https://bob:hunter2@h/r", "git clone https://SECRET@h/r")]
#[case("wget https://h/a?sig=hunter2 -q", "wget https://h/a?SECRET -q")]
#[case("conda install -c https://h/t/hunter2/c", "conda install -c https://h/t/SECRET/c")]
#[case("pull bob:hunter2@registry.example/a", "pull SECRET@registry.example/a")]
#[case("LICENSE_KEY=hunter2 make", "LICENSE_KEY=VALUE make")]
#[case("export SITE=\"hunter2\"; make", "export SITE=\"VALUE\"; make")]
#[case("cmake -DAPI_KEY=hunter2 -DLICENSE=abc .", "cmake -DAPI_KEY=SECRET -DLICENSE=SECRET .")]
#[case("./p --db-pass hunter2 --pin 4711", "./p --db-pass SECRET --pin SECRET")]
#[case("./p '--password=a hunter2'", "./p '--password=SECRET'")]
#[case("sshpass -p hunter2 ssh -p 22 h", "sshpass -p SECRET ssh -p 22 h")]
#[case("mysql -u bob -phunter2", "mysql -u bob -pSECRET")]
#[case("echo hunter2 | docker login", "echo SECRET | docker login")]
#[case(
    "aws configure set aws_secret_access_key hunter2",
    "aws configure set aws_secret_access_key SECRET"
)]
#[case("./p x9Kq2LmT7vRw4ZpB8n", "./p SECRET")]
fn a_credential_goes_from_its_command_and_from_the_output(
    #[case] command: &str,
    #[case] expected: &str,
) {
    let redactor = of_command(command);
    assert_eq!(redactor.command(command), expected);
    assert_eq!(of_command(expected).command(expected), expected);
    if command.contains("hunter2") && !command.contains("a hunter2") {
        assert!(!redactor.text("refused hunter2.").contains("hunter2"));
    }
}

#[rstest]
#[case("CC=gcc CXXFLAGS='-O0 -g' make -j8 DEBUG=1 N=100000 && mkdir -p build")]
#[case("./p --max-tokens 4096 --tokenizer bert --key 70000 --key-size 2048 --pin-memory always")]
#[case("curl -H \"Authorization: Bearer $TOKEN\" --password-stdin --with-token -v")]
#[case("docker run -u 1000:1000 ubuntu:24.04@sha256:0a1b2c3d4e5f6a7b8c9d0a1b2c3d4e5f")]
#[case("git checkout 0a1b2c3d4e5f6a7b8c9d0a1b2c3d4e5f6a7b8c9d")]
#[case(
    "nvcc -gencode=arch=compute_90,code=sm_90 -DCMAKE_CUDA_ARCHITECTURES=90 -o _Z3fooI4a1b2EvP3S1_"
)]
#[case("#0 lex (token=0x7ffe12345678, key=12345) at a.cu:3")]
fn a_harmless_command_stays(#[case] command: &str) {
    assert_eq!(of_command(command).command(command), command);
}

#[rstest]
#[case("1", "V=1 and 1 thread", "V=1 and 1 thread")]
#[case("fast", "V=fast, a fast path", "V=VALUE, a fast path")]
#[case("100000", "V=100000, n = 100000", "V=VALUE, n = 100000")]
#[case("stopped", "V=stopped *stopped", "V=VALUE *stopped")]
#[case("reduce", "V=reduce in reduce", "V=VALUE in reduce")]
#[case("/usr/lib", "V=/usr/lib /usr/lib/a.so", "V=VALUE /usr/lib/a.so")]
#[case("swordfish", r#"~"got\nswordfish\n" swordfishes"#, r#"~"got\nVALUE\n" swordfishes"#)]
#[case("gr\"ün\\x", r#"value="\"gr\\\"\303\274n\\\\x\"""#, r#"value="\"VALUE\"""#)]
#[case("a 'b", r#"env "V=a 'b" ./p"#, r#"env "V=VALUE" ./p"#)]
#[case("x9Kq2LmT7vRw4ZpB8nY3", "\"x9Kq2LmT7vRw4Z\"...", "\"VALUE\"...")]
fn a_value_goes_where_it_can_be_told_from_other_text(
    #[case] value: &str,
    #[case] text: &str,
    #[case] expected: &str,
) {
    let mut redactor = Redactor::default();
    redactor.add_code("break reduce");
    redactor.add_variable("V", value);
    assert_eq!(redactor.text(text), expected);
}

#[test]
fn folders_and_names_go_only_as_a_whole() {
    let mut redactor = Redactor::default();
    redactor.add_home("/home/al/");
    redactor.add_home("/root");
    redactor.add_cache("/home/al/.cache/w");
    redactor.add_user("al");
    redactor.add_host("node-7");
    let text = "-I/home/al/a /home/al/.cache/w/b /home/alf /x/root /data/al/c node-7 node-70";
    let expected = "-I<home>/a <cache>/b /home/alf /x/root /data/<user>/c <host> node-70";
    assert_eq!(redactor.text(text), expected);
    assert_eq!(redactor.command("cat /root/a"), "cat /HOME/a");
    assert_eq!(redactor.label("package:/home/al/node-7.deb"), "package:~/node-7.deb");
    assert_eq!(redactor.label("image:bob:pw@reg.example/a:1"), "image:SECRET@reg.example/a:1");
}

#[rstest]
#[case("app/.env", "", Some(SecretFile::Name))]
#[case(".ssh/config", "", Some(SecretFile::Name))]
#[case("deploy/id_ed25519", "", Some(SecretFile::Name))]
#[case(
    "a.pem",
    "-----BEGIN PRIVATE KEY-----\r\nAAAAAAAAAAAAAAAAAAAA",
    Some(SecretFile::PrivateKey)
)]
#[case("a.yaml", "db:\n  password: Tr0ub4dor3\n", Some(SecretFile::Credential))]
#[case("a.sh", "export API_TOKEN=PLANTED_HERE\n", Some(SecretFile::Credential))]
#[case("pip.conf", "url = https://bob:hunter22@h/simple", Some(SecretFile::Credential))]
#[case(".env.example", "API_TOKEN=\nPASSWORD=changeme\n", None)]
#[case("id_rsa.pub", "ssh-rsa AAAA", None)]
#[case("secrets.py", "token = next_token\nsort_key = DEFAULT_ORDER\neos_token = 50256", None)]
#[case("token.cu", "const char *h = \"-----BEGIN PRIVATE KEY-----\";", None)]
fn a_file_is_secret_by_its_name_or_content(
    #[case] name: &str,
    #[case] content: &str,
    #[case] expected: Option<SecretFile>,
) {
    let scratch = Scratch::new().unwrap();
    files::replace(&scratch.path.join(name), content).unwrap();
    assert_eq!(secret_in_file(&scratch.path, name.into()).unwrap(), expected);
}
