from ccdist.estimators.spec import distinct, resolve


def test_bleier__has_the_papers_rows_in_order():
    rows = resolve("bleier")
    assert len(distinct(rows)) == 13
    assert [row.label for row in rows[:2]] == ["do_nothing", "average_illuminant"]
    assert [row.label for row in rows[10:]] == [
        "fusion_average",
        "fusion_boosting",
        "fusion_forest",
    ]
    assert rows[9].params["loss"] == "euclidean"


def test_zakizadeh__holds_both_tables_and_three_more():
    # Table 1's six rows and Table 2's seven have two in common.
    assert len(distinct(resolve("zakizadeh"))) == 6 + 7 - 2 + 3
