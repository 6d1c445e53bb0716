//! The files that the example `graph` reads.

use cunest_example_support::graph::edges::{Graph, Hints};
use cunest_test_support::examples::gzipped;

const HEADER: Hints = Hints { header: true, no_header: false, columns: None };
const NO_HEADER: Hints = Hints { header: false, no_header: true, columns: None };

fn columns(source: usize, target: usize) -> Hints {
    Hints { columns: Some([source, target]), ..Hints::default() }
}

/// The file holds a path through three nodes, which starts at `first`. Gives the notes.
#[track_caller]
fn assert_path(file: &[u8], hints: &Hints, first: &str) -> Vec<String> {
    let shown = file.escape_ascii();
    let graph = Graph::parse_with(file, hints).unwrap_or_else(|error| panic!("{shown}: {error}"));
    assert_eq!(graph.neighbours, [vec![1], vec![2], vec![]], "{shown}");
    assert_eq!(graph.node(first).ok(), Some(0), "{shown}");
    graph.notes
}

#[track_caller]
fn assert_paths(first: &str, files: &[&[u8]]) {
    for file in files {
        assert_eq!(assert_path(file, &Hints::default(), first), [""; 0], "{}", file.escape_ascii());
    }
}

fn refusal(file: &[u8]) -> String {
    Graph::parse(file).map(|graph| graph.neighbours).unwrap_err().to_string()
}

#[test]
fn separators_quotes_and_comments() {
    assert_paths(
        "a",
        &[
            b"a b\nb c",
            b"# caf\xE9\r\n\r\n  a \t b  # first\r\nb\tc\r\n",
            b"% sym \"unweighted\n% 2 3 3\na b % first\nb c\n",
            b"sep=;\na;b,1\nb,1;c\n",
            b"\"# one, two\",\n\"a\",\"b\"\n\"b\" \"c\"\n",
            b"a,New York\n\"New York\" c\n",
            b"a \"x,\"\"y\"\n\"x,\"\"y\";c#\n",
            b"a, \"x, y\"\n \"x, y\" , c\n",
            b"a;Doe, Jane\nDoe, Jane;Room #5\n",
            b"a|b\nb|c\n",
            b",a,b,1\n,b,c,2\n",
        ],
    );
}

#[test]
fn encodings_line_endings_and_gzip() {
    let wide = |bytes: fn(u16) -> [u8; 2]| -> Vec<u8> {
        "\u{feff}a\tb\r\nb\tc\r\n".encode_utf16().flat_map(bytes).collect()
    };
    let joined = [gzipped(b"a b\n"), gzipped(b"\xEF\xBB\xBFb c\n")].concat();
    let (little, big) = (wide(u16::to_le_bytes), wide(u16::to_be_bytes));
    assert_paths("a", &[b"a b\rb c\r", b"a b\r\r\nb c\n\r", &little, &gzipped(&big), &joined]);
    let cut = refusal(&joined[..joined.len() - 5]);
    assert!(cut.starts_with("its gzip data cannot be read ("), "{cut}");
    assert_eq!(
        refusal(&gzipped(b"edges.txt\0\0\0\0ustar\0a b\n")),
        "it is not UTF-8 text; unpack it if it is an archive, or save it as text"
    );
}

#[test]
fn further_columns_are_ignored() {
    assert_paths(
        "1",
        &[
            b"1 2 1.0\n2 3 1.0\n",
            b"1 2 7\n2 3 9\n",
            b"1 2\n2 3 0.5\n",
            b"1 2 0,5\n2 3 1,5\n",
            b"1;2;0,5\n2;3;\n",
            b"1\t2 7\n2\t3 9\n",
            b"1 2 {}\n2 3 {'weight': 4, 'note': \"it's\"}\n",
            b"1,2,{'a': 1, 'b': 2}\n2,3,{}\n",
            b"1,2,\"two\n# lines\"\n2,3,caf\xE9\n",
            b"1 1e+05\n100000 3\n",
            b"1 2 any label\n2 3 other\n",
            b"1.000e+00 2.000e+00 2.5e-01\n2.0 3 0.5\n",
        ],
    );
    let names = Graph::parse(b"1.0 1.00\n1.00 1.5\n").unwrap();
    assert_eq!(names.neighbours, [vec![1], vec![2], vec![]]);
}

#[test]
fn a_header_names_the_columns() {
    assert_paths(
        "a",
        &[
            b"\xEF\xBB\xBFSource,Target\na, b\n,\nb ,c,\n",
            b"target,source\nb,a\ntarget,source\nc,b\n",
            b"from,to\na,b\nto,from\nc,b\n",
            b",source,target\n0,a,b\n1,b,c\n",
            b"Id\tTarget Node\tweight\tSource Node\n7\tb\t\ta\n9\tc\t1\tb\n",
            b"source,from,to\nweb,a,b\nbook,b,c\n",
        ],
    );
    assert_paths("node1", &[b"node1,node2\nnode2,node3\n"]);
}

#[test]
fn the_sides_of_a_bipartite_graph_stay_apart() {
    let graph = Graph::parse(b"% bip unweighted\n% 3 2 2\n1 1\n1 2\n2 1\n").unwrap();
    assert_eq!(graph.neighbours, [vec![1, 2], vec![], vec![], vec![1]]);
    assert_eq!(["1", "1'", "2'", "2"].map(|name| graph.node(name).unwrap()), [0, 1, 2, 3]);
    assert!(graph.notes[0].starts_with("line 1: each column numbers its own nodes"));
}

#[test]
fn what_is_assumed_is_noted() {
    let header = |a, b| format!("line 1: this is taken as a header, for edges from `{a}` to `{b}`");
    let index = "line 2: the first column is taken as an index that the header leaves out";
    for (file, first, note) in [
        ("node1,node2\na,b\nb,c\n", "a", header("node1", "node2")),
        ("n id_1 id_2\n9 a b\n4 b c\n", "a", header("id_1", "id_2")),
        ("citing cited\n5 7\n7 9\n", "5", header("citing", "cited")),
        ("x,y,w\na,b,1\nb,c,2\n", "a", header("x", "y")),
        (",0,1\n0,1,2\n1,2,3\n", "1", header("0", "1")),
        (",Unnamed: 0,u,v\n0,4,a,b\n1,8,b,c\n", "a", header("u", "v")),
        ("\"from\" \"to\"\n\"1\" \"a\" \"b\"\n\"2\" \"b\" \"c\"\n", "a", index.into()),
        (" source target w\n0 a b 1\n1 b c 1\n", "a", index.into()),
        ("My graph\n\nfrom,to\na,b\nb,c\n", "a", "line 1: this is taken as a title".into()),
        ("node2,node1\nb,a\nc,b\n", "a", header("node1", "node2")),
        ("a\t\tlonger\nlonger\tc\n", "a", "line 1: the empty cell is taken as spacing".into()),
        ("a,Bo\nBo,bo.\n", "a", r#"line 2: "bo." and "Bo" are taken as different"#.into()),
        ("a,é\né,e\u{301}\n", "a", r#"line 2: "e\u{301}" and "é" are taken as"#.into()),
        ("1,2\n2,NA\n", "1", "line 2: a word is taken as a node".into()),
    ] {
        let notes = assert_path(file.as_bytes(), &Hints::default(), first);
        assert!(matches!(&notes[..], [only] if only.starts_with(&note)), "{file:?}: {notes:?}");
    }
    for (file, flag_for) in [("x y\na b\nb c\n", "is a header"), ("3 2\n1 2\n2 3\n", "counts the")]
    {
        let notes = Graph::parse(file.as_bytes()).unwrap().notes;
        assert!(notes[0].contains(&format!("pass --header if it {flag_for}")), "{notes:?}");
    }
}

#[test]
fn an_ambiguous_file_is_refused_until_a_flag_settles_it() {
    for (file, cause, hints, first) in [
        ("person,friend\na,b\nb,c\n", "line 1: no other line has these names", HEADER, "a"),
        ("0,1\na,b\nb,c\n", "line 1: no other line has these names", HEADER, "a"),
        ("0,1,2\n1,2,3\n", "line 1: the first column counts the lines", columns(2, 3), "1"),
        ("0,1,2\n1,2,3\n", "line 1: the first column counts the lines", columns(1, 2), "0"),
        ("1 2 3 4\n2 3\n", "line 2: this has 2 columns, but line 1 has 4", columns(1, 2), "1"),
        ("a -> b\nb -> c\n", "line 1: the second column never changes", columns(1, 3), "a"),
        ("id,x,y\n7,5,6\n8,6,9\n", "line 1: `id` may be the edge's", columns(2, 3), "5"),
        ("from to\na b\nb New York\n", "line 3: this has more columns", columns(1, 2), "a"),
        ("a from\nfrom to\n", "line 2: line 1 is above this header", NO_HEADER, "a"),
    ] {
        let message = refusal(file.as_bytes());
        assert!(message.starts_with(cause), "{file:?}: {message}");
        assert_path(file.as_bytes(), &hints, first);
    }
}

#[test]
fn a_line_that_cannot_be_read_is_an_error_with_its_number() {
    let cases: [(&[u8], &str); 13] = [
        (b",1,4\n0,2,5\n", r#"line 1: column 1 has no node name: ",1,4""#),
        (b"# c\n\n1 2\n\n3\n", r#"line 5: expected 2 node names, found 1: "3""#),
        (b"1,\n", r#"line 1: expected 2 node names, found 1: "1,""#),
        (b"1,2,\"x\ny\"\r\n1,,z\n", r#"line 3: column 2 has no node name: "1,,z""#),
        (b"a b\nb c \"d\nc e\n", r#"line 2: a quote is not closed: "b c \"d""#),
        (b"a caf\xE9\n", "line 1: this is not UTF-8 text: \"a caf\u{fffd}\""),
        (b"1,2\n#REF!,3\n", r##"line 2: a cell holds a spreadsheet's error: "#REF!,3""##),
        (
            b"a,#b\n#b,c\n",
            r#"line 1: a name starts with `#`, so the lines that do may not be comments: "a,#b""#,
        ),
        (
            b"a,b\nb,c\nby me\n",
            r#"line 3: this lacks the other lines' separator; if it is no edge, it needs a `#`: "by me""#,
        ),
        (
            b"My graph\nfrom to\n",
            r#"line 2: line 1 is above this header, so it needs a `#`: "from to""#,
        ),
        (b"# nothing\n", "there are no edges"),
        (b"from,to\n", "there are no edges"),
        (b"", "there are no edges"),
    ];
    for (file, expected) in cases {
        assert_eq!(refusal(file), expected);
    }
    let error = Graph::parse(b"1 2").unwrap().node("3").unwrap_err();
    assert_eq!(error.to_string(), r#"the graph has no node "3""#);
}

fn matrix(kind: &str, rest: &str) -> Vec<u8> {
    format!("%%MatrixMarket matrix {kind}\r\n% a comment\r\n{rest}").into_bytes()
}

#[test]
fn a_matrix_has_a_node_for_each_row() {
    let entries = "4 4 3\n2 1 0.5\n\n 3  2 0\n3 3 -1\n";
    let general = Graph::parse(&gzipped(&matrix("coordinate real general", entries))).unwrap();
    assert_eq!(general.neighbours, [vec![], vec![0], vec![1, 2], vec![]]);
    let nodes = ["0", "1", "4", "5"].map(|name| general.node(name).ok());
    assert_eq!(nodes, [None, Some(0), Some(3), None]);
    for kind in ["pattern symmetric", "real skew-symmetric", "COMPLEX Hermitian"] {
        let file = matrix(&format!("coordinate {kind}"), entries);
        for file in [&file[..], &file[1..]] {
            let rows = Graph::parse(file).unwrap().neighbours;
            assert_eq!(rows, [vec![1], vec![0, 2], vec![1, 2], vec![]]);
        }
    }
}

#[test]
fn a_matrix_that_is_no_graph_or_is_damaged() {
    let general = |rest| matrix("coordinate pattern general", rest);
    for (file, cause) in [
        (matrix("array real general", "1 1\n1\n"), "line 1: this matrix is dense"),
        (matrix("coordinate real", "1 1 0\n"), "line 1: expected `matrix coordinate`"),
        (general(""), "line 1: no sizes follow this"),
        (general("1 2\n"), "line 3: expected the numbers of rows, columns and entries"),
        (general("2 3 1\n1 3\n"), "line 3: the matrix is not square"),
        (general("2 2 2\n1 2\n"), "line 3: this says 2 entries, but there are 1"),
        (general("2 2 1\n0 1\n"), "line 4: expected a row and a column from 1 to 2"),
        (general("2 2 1\n1 3\n"), "line 4: expected a row and a column from 1 to 2"),
        (general("4294967296 4294967296 0\n"), "line 3: there are too many nodes"),
    ] {
        let message = refusal(&file);
        assert!(message.starts_with(cause), "{message}");
    }
}

#[test]
fn random_text_gives_a_graph_or_an_error() {
    let pieces = ["a", "é", "0", "1", "1.0", "from", "to", "\"", "#", "%", "{}", "sep="];
    let pieces = [&pieces[..], &[" ", " ", ",", ",", ";", "\t", "\n", "\n", "\r"]].concat();
    let (mut random, mut graphs) = (fastrand::Rng::with_seed(1), 0);
    for round in 0..3000 {
        let file: String =
            (0..random.usize(..20)).map(|_| *random.choice(&pieces).unwrap()).collect();
        let hints = [Hints::default(), HEADER, NO_HEADER, columns(3, 1)];
        let Ok(graph) = Graph::parse_with(file.as_bytes(), &hints[round % 4]) else { continue };
        let nodes = graph.neighbours.len() as u32;
        assert!(graph.neighbours.iter().flatten().all(|&node| node < nodes), "{file:?}");
        graphs += 1;
    }
    assert!((50..2950).contains(&graphs), "{graphs}");
}
