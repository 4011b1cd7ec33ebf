from tests.tour import check_tour


def test_every_verb(tmp_path):
    check_tour("reference", tmp_path)
