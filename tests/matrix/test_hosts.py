import pytest
from hypothesis import given
from hypothesis import strategies as st

from envbuild.base.errors import BadInput
from envbuild.matrix import gpus
from envbuild.matrix.hosts import Host, choose_host, parse_driver, parse_gpu, parse_host

NAMES = {
    "3.0": ["GRID K520", "k520"],
    "3.5": ["Tesla K40m", "GeForce GTX TITAN Black"],
    "3.7": ["Tesla K80", "k80"],
    "5.2": ["Tesla M60", "GeForce GTX TITAN X", "gtx980ti"],
    "6.0": ["Tesla P100-PCIE-16GB", "P100", "Quadro GP100"],
    "6.1": [
        "Quadro P4000",
        "1080ti",
        "GTX 1080 Ti",
        "NVIDIA TITAN X (Pascal)",
        "GeForce GTX 1060 6GB",
        "titan xp",
    ],
    "7.0": ["Tesla V100-SXM2-32GB", "Tesla V100S-PCIE-32GB", "V100", "TITAN V", "Tesla V100-DGXS-16GB"],
    "7.5": [
        *["RTX 2070", "rtx2070", "NVIDIA GeForce RTX 2070", " 2070 ", "geforce-rtx-2080-ti", "rtx_2080_ti"],
        *["GeForce RTX 2070 with Max-Q Design", "2070 Super", "Tesla T4", "GRID T4-16Q", "nvidia-tesla-t4"],
        *["Quadro RTX 6000", "TITAN RTX", "NVIDIA T1000 8GB", "7.5", "sm_75", "SM75", "compute_75"],
    ],
    "8.0": [
        "A100",
        "NVIDIA A100-SXM4-80GB",
        "A100 80GB PCIe",
        "Tesla A100",
        "A100-SXM4-40GB MIG 1g.5gb",
        "A30",
    ],
    "8.6": [
        "A10",
        "NVIDIA A10G",
        "A6000",
        "RTX A6000",
        "NVIDIA GeForce RTX 3060 Laptop GPU",
        "Quadro RTX A4000",
    ],
    "8.9": ["L4", "L40S", "4090", "NVIDIA RTX 6000 Ada Generation", "RTX 6000 Ada", "4070 Ti Super", "sm_89"],
    "9.0": [
        "H100 SXM",
        "H100 PCIe",
        "NVIDIA H100 80GB HBM3",
        "H100 NVL",
        "NVIDIA GH200 480GB",
        "H200",
        "sm_90a",
    ],
    "10.0": ["B200", "GB200", "sm_100"],
    "10.3": ["B300", "NVIDIA B300 SXM6 AC"],
    "12.0": ["RTX 5090", "NVIDIA RTX PRO 6000 Blackwell Server Edition", "RTX PRO 6000", "sm_120", "12.0"],
}


@pytest.mark.parametrize("capability", NAMES)
def test_names_as_people_type_them_and_nvidia_smi_prints_them(capability):
    found = {name: parse_gpu(name).capability for name in NAMES[capability]}
    assert found == dict.fromkeys(NAMES[capability], capability)


def test_every_card_is_found_by_its_own_name_however_it_is_spaced():
    for card in gpus.cards():
        for typed in (card.name, f"NVIDIA {card.name}".upper(), card.name.lower().replace(" ", "")):
            assert parse_gpu(typed).name == card.name


@pytest.mark.parametrize(
    "name, gib",
    [("A100", 40), ("A100-SXM4-80GB", 80), ("RTX 3060", 12), ("RTX 3060 Laptop GPU", 6), ("GRID K520", 4)],
)
def test_memory(name, gib):
    assert parse_gpu(name).memory_bytes == gib << 30


def test_a_capability_says_nothing_of_memory():
    assert parse_gpu("7.5").memory_bytes is None


@pytest.mark.parametrize(
    "name, choices",
    [("RTX 6000", ["Quadro RTX 6000 (7.5)", "Ada Generation (8.9)"]), ("Titan X", ["(5.2)", "(6.1)"])],
)
def test_a_name_of_two_cards_asks_which(name, choices):
    with pytest.raises(BadInput) as error:
        parse_gpu(name)
    assert all(choice in error.value.fix for choice in choices)


@pytest.mark.parametrize(
    "name, nearest",
    [
        ("RTX 2071", "RTX 2070"),
        ("RTX 1080", "GTX 1080"),
        ("Tesla V10O", "V100"),
        ("RXT 3090", "3090"),
        ("7.6", "7.5"),
    ],
)
def test_an_unknown_gpu_names_the_nearest(name, nearest):
    with pytest.raises(BadInput) as error:
        parse_gpu(name)
    assert nearest in error.value.fix


@pytest.mark.parametrize("typed, driver", [("535.104.05", "535.104.05"), (" 535\r", "535"), ("R470", "470")])
def test_drivers(typed, driver):
    assert parse_driver(typed) == driver


@pytest.mark.parametrize("typed", ["", "latest", "535.", "535.x", "5", "-470", "535,104"])
def test_malformed_drivers(typed):
    with pytest.raises(BadInput):
        parse_driver(typed)


def test_a_cuda_version_given_as_the_driver_is_recognised():
    with pytest.raises(BadInput) as error:
        parse_driver("12.2")
    assert "CUDA version" in error.value.fix


def test_hosts():
    assert parse_host(None, None) == Host()
    assert [gpu.capability for gpu in parse_host("T4, V100", None).gpus] == ["7.5", "7.0"]
    with pytest.raises(BadInput, match="limit"):
        parse_host("T4," * 1000, None)


def test_this_host_is_read_only_when_none_is_described(monkeypatch):
    import pynvml

    answers = {
        "nvmlInit": None,
        "nvmlShutdown": None,
        "nvmlSystemGetDriverVersion": "384.183",
        "nvmlDeviceGetCount": 1,
        "nvmlDeviceGetHandleByIndex": "handle",
        "nvmlDeviceGetName": "Quadro P4000",
        "nvmlDeviceGetCudaComputeCapability": (6, 1),
    }
    for name, answer in answers.items():
        monkeypatch.setattr(pynvml, name, lambda *_, answer=answer: answer)

    def refuse(_):
        raise pynvml.NVMLError(pynvml.NVML_ERROR_NOT_SUPPORTED)

    monkeypatch.setattr(pynvml, "nvmlDeviceGetMemoryInfo", refuse)
    assert str(choose_host(None, None)) == "Quadro P4000 (6.1), driver 384.183"
    assert choose_host(None, "535") == Host((), "535")


@given(st.text(max_size=60))
def test_any_text_is_a_gpu_or_bad_input(text):
    try:
        assert parse_gpu(text).capability in gpus.capabilities()
    except BadInput as error:
        assert error.fix
