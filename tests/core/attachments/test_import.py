import json
import struct
import zlib
from base64 import b64encode
from io import BytesIO

import pytest
from docx import Document

from core import attachments, sets
from tests.support.pictures import (
    BLUE,
    GREEN,
    PDF,
    RED,
    data_url,
    embedded_by_wps,
    floating,
    held,
    image,
    placed_in_cells,
    zipped,
)
from tests.support.spreadsheets import imported, read_and_warned, refusal, rewritten, workbook, written

ROWS = [["问题", "截图", "答案"], ["one", None, "1"], ["two", None, "2"], ["three", None, "3"], ["four", None, "4"]]
WAYS = [floating, placed_in_cells, embedded_by_wps]


def attached(*paths, **options):
    return held(imported(*paths, **options).version.set_id)


def faults(path):
    return [(fault.row, fault.code) for fault in refusal(path).faults]


def lines(path, *records):
    return written(path, "".join(json.dumps(record) + "\n" for record in records))


@pytest.mark.parametrize("way", WAYS)
def test_each_picture_lands_on_its_own_row(tmp_path, way):
    version = imported(
        way(tmp_path / "a.xlsx", ROWS, [("B5", BLUE), ("B2", RED), ("D2", GREEN), ("B4", GREEN)])
    ).version
    assert held(version.set_id) == {"one": [RED, GREEN], "two": [], "three": [GREEN], "four": [BLUE]}
    assert [column.header for column in version.columns] == ["attachments"]


@pytest.mark.parametrize("way", WAYS)
def test_a_picture_that_belongs_to_no_row_is_a_fault(tmp_path, way):
    path = way(tmp_path / "a.xlsx", ROWS, [("D1", RED), ("B3", GREEN), ("B9", BLUE)])
    assert faults(path) == [(1, "picture_without_row"), (9, "picture_without_row")]
    assert attached(path, skip_invalid=True)["two"] == [GREEN]


def test_a_picture_that_starts_a_sliver_too_high_is_the_next_rows(tmp_path):
    def tall(sheet):
        for row in range(2, 6):
            sheet.row_dimensions[row].height = 60

    path = floating(tmp_path / "a.xlsx", ROWS, [("B2", RED, 57), ("B4", GREEN, 40)], tall)
    assert attached(path) == {"one": [], "two": [RED], "three": [GREEN], "four": []}


def test_a_merged_cells_picture_goes_to_each_of_its_rows(tmp_path):
    path = floating(tmp_path / "a.xlsx", ROWS, [("B3", RED)], lambda sheet: sheet.merge_cells("B2:B4"))
    assert attached(path) == {"one": [RED], "two": [RED], "three": [RED], "four": []}


def test_a_picture_that_wps_names_and_the_file_lacks_is_a_fault(tmp_path):
    path = rewritten(embedded_by_wps(tmp_path / "a.xlsx", ROWS, [("B3", RED)]), "xl/cellimages.xml", b"ID_0", b"ID_9")
    assert faults(path) == [(3, "attachment_missing")]


def test_pictures_that_cannot_be_read_or_may_give_the_answer_away_are_warned_of(tmp_path):
    path = written(tmp_path / "a.csv", 'query,截图\nq,"=DISPIMG(""ID_1"",1)"\n')
    assert "pictures_left_out" in read_and_warned(path)[1]
    assert (
        "row 2"
        in read_and_warned(floating(tmp_path / "b.xlsx", ROWS, [("C2", RED)]), name="Other")[1][
            "pictures_among_answers"
        ]
    )


@pytest.mark.parametrize(
    "cell",
    ["img/a.png\nimg/b.png", r"IMG\A.PNG; img\b.png", '"./img/a.png"\r\n\r\n img/b.png', '["img/a.png", "img/b.png"]'],
)
def test_a_zip_gives_the_files_however_their_paths_are_typed(tmp_path, cell):
    sheet = workbook(
        tmp_path / "s.xlsx", Cases=[["Shop cases"], ["query", "附件"], ["q", cell], ["r", "https://a.example/x.jpg"]]
    )
    files = {"set/cases.xlsx": sheet.read_bytes(), "set/img/a.png": RED, "set/img/b.png": GREEN}
    assert attached(zipped(tmp_path / "a.zip", files)) == {"q": [RED, GREEN], "r": ["https://a.example/x.jpg"]}


def test_a_table_that_a_cell_names_is_an_attachment_and_a_file_that_none_names_is_warned_of(tmp_path):
    files = {"a.csv": "query\nnot a case\n", "cases.csv": "query,attachments\nq,a.csv\n", "stray.png": RED}
    result = imported(zipped(tmp_path / "a.zip", files))
    assert held(result.version.set_id) == {"q": [b"query\nnot a case\n"]}
    assert [(each.code, "stray.png" in str(each)) for each in result.remarks] == [("files_unused", True)]


def test_files_may_be_uploaded_beside_their_sheet():
    files = {"a.png": RED, "cases.csv": b"query,attachments\nq,C:\\shots\\a.png\n"}
    read = sets.read_files([sets.Upload(name, BytesIO(content)) for name, content in files.items()])
    assert held(sets.import_sheets(read, sets.ImportTarget(name="FAQ"), sets.ImportOptions()).version.set_id) == {
        "q": [RED]
    }


def test_an_upload_never_reads_the_servers_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.png").write_bytes(RED)
    read = sets.read_files(
        [sets.Upload("cases.csv", BytesIO(f"query,attachments\nq,a.png\nr,{tmp_path}/a.png".encode()))]
    )
    assert [case.attachments for case in sets.preview(read, sets.ImportOptions()).cases] == [(), ()]


def test_a_path_cannot_leave_the_folder_or_the_zip(tmp_path):
    (folder := tmp_path / "cases").mkdir()
    (folder / "in.png").write_bytes(RED)
    (tmp_path / "out.png").write_bytes(GREEN)
    (folder / "link.png").symlink_to(tmp_path / "out.png")
    text = f"query,attachments\na,in.png\nb,../out.png\nc,{tmp_path}/out.png\nd,gone.png\ne,link.png\n"
    outside = [(3, "path_outside"), (4, "path_outside"), (5, "attachment_missing")]
    assert faults(written(folder / "a.csv", text)) == [*outside, (6, "path_outside")]
    files = {"a.csv": text, "in.png": RED, "../out.png": GREEN}
    assert faults(zipped(folder / "a.zip", files)) == [*outside, (6, "attachment_missing")]


def test_a_column_with_no_file_stays_text(tmp_path):
    found, warned = read_and_warned(
        written(tmp_path / "a.csv", "query,attachments\nq,none\nr,https://a.example/x.png\n")
    )
    assert [row[4] for row in found] == [{"attachments": "none"}, {"attachments": "https://a.example/x.png"}]
    assert list(warned) == ["attachments_are_text"]


def test_the_type_comes_from_the_content(tmp_path):
    Document().save(word := BytesIO())
    given = [RED, image("red", "JPEG"), image("red", "WEBP"), image("red", "GIF"), PDF, word.getvalue()]
    given += ["订单已经发货，请注意查收。".encode("gb18030"), b"<svg onload='alert(1)'/>"]
    path = lines(tmp_path / "a.jsonl", {"query": "q", "attachments": [data_url(each, name="x.png") for each in given]})
    [case] = sets.cases(imported(path).version.set_id).cases
    kinds = [each.media_type.rpartition("/")[2].rpartition(".")[2] for each in case.attachments]
    assert kinds == ["png", "jpeg", "webp", "gif", "pdf", "document", "plain", "plain"]


def test_what_is_past_a_limit_or_no_attachment_is_a_fault_of_its_row(tmp_path, configure):
    configure(ASSAY_MAX_ATTACHMENT_MB=0.01)
    header = b"IHDR" + struct.pack(">II", 10_000, 5_001) + RED[24:29]
    # Its header promises pixels that it lacks, so decoding it would find it damaged.
    huge = RED[:12] + header + struct.pack(">I", zlib.crc32(header)) + RED[33:]
    cells = [[data_url(RED)] * 11, data_url(b"a" * 11_000), data_url(huge), data_url(RED[:60]), data_url(b"MZ\0\0")]
    cells += ["data:image/png;base64,not*base64", [data_url(RED)] * 10]
    error = refusal(lines(tmp_path / "a.jsonl", *({"query": "q", "attachments": cell} for cell in cells)))
    said = ["MAX_ATTACHMENTS", "MAX_ATTACHMENT_MB", "MAX_IMAGE_PIXELS", "damaged", "no PNG", "Base64"]
    assert [(fault.row, words in str(fault.problem)) for fault, words in zip(error.faults, said, strict=True)] == [
        (row, True) for row in range(1, 7)
    ]


def test_one_query_with_other_pictures_is_no_duplicate(tmp_path):
    path = lines(
        tmp_path / "a.jsonl", *({"query": "What is it?", "attachments": data_url(each)} for each in (RED, GREEN))
    )
    set_id = imported(path).version.set_id
    lines(path, *({"query": "What is it?", "attachments": data_url(each)} for each in (RED, BLUE, BLUE)))
    with path.open("rb") as file:
        found = sets.preview(sets.read_files([sets.Upload(path.name, file)]), sets.ImportOptions(), set_id)
    assert ([each.row for each in found.duplicates()], found.sources[0].in_set, found.sources[0].query_in_set) == (
        [3],
        [1],
        [],
    )


def test_a_task_files_set_gets_a_version_when_only_a_picture_changes(tmp_path):
    path, numbers = written(tmp_path / "cases.csv", "query,attachments\nq,a.png\n"), []
    for picture in (RED, RED, GREEN):
        (tmp_path / "a.png").write_bytes(picture)
        numbers.append(sets.from_file(path).number)
    assert numbers == [1, 1, 2]


BASE64 = b64encode(RED).decode()


@pytest.mark.parametrize(
    "part",
    [
        {"type": "image_url", "image_url": {"url": data_url(RED)}},
        {"type": "input_image", "image_url": data_url(RED)},
        {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": BASE64}},
        {"type": "file", "file": {"filename": "a.png", "file_data": data_url(RED)}},
        {"type": "image", "base64": BASE64, "mime_type": "image/png"},
        {"type": "blob", "modality": "image", "content": BASE64},
        {"inline_data": {"mime_type": "image/png", "data": BASE64}},
    ],
)
def test_a_logs_image_parts_become_attachments_once(tmp_path, part):
    first = [
        {"role": "user", "content": [{"type": "text", "text": "look"}, part]},
        {"role": "assistant", "content": "red"},
    ]
    link = {"type": "image_url", "image_url": {"url": "https://a.example/p?id=1"}}
    second = [{"role": "user", "content": [link]}, {"role": "assistant", "content": "a link"}]
    result = imported(lines(tmp_path / "a.jsonl", {"messages": first}, {"messages": first + second}))
    assert held(result.version.set_id) == {"look": [RED], "[attachment]": ["https://a.example/p?id=1"]}
    assert sets.cases(result.version.set_id).cases[1].attachments[0].is_image
    assert "parts_left_out" not in [each.code for each in result.remarks]


def test_a_picture_that_a_log_cut_off_is_left_out_with_a_warning(tmp_path):
    parts = [{"type": "text", "text": "look"}, {"type": "image_url", "image_url": {"url": data_url(RED)[:90]}}]
    path = lines(
        tmp_path / "a.jsonl", {"messages": [{"role": "user", "content": parts}, {"role": "assistant", "content": "?"}]}
    )
    assert "damaged" in read_and_warned(path)[1]["parts_left_out"]


def test_masking_changes_a_name_and_says_that_it_leaves_the_content(tmp_path):
    result = imported(
        lines(tmp_path / "a.jsonl", {"query": "q", "attachments": data_url(RED, name="13812345678.png")}), mask=True
    )
    [each] = sets.cases(result.version.set_id).cases[0].attachments
    assert "13812345678" not in each.name and attachments.read(each) == RED
    assert "attachments_unmasked" in [remark.code for remark in result.remarks]
