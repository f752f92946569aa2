# GPUs by compute capability. A card's value is its memory in GiB, the usual size first.
# first_driver: the branch that brought the capability. It is approximate, so an older driver only warns.
# last_driver: the last branch that drives it.
# arm_only: cards that come only with an Arm processor.
# Sources: NVIDIA's CUDA GPU lists and its architecture matrix. The common data-centre cards were looked up;
# the other cards and all memory sizes are model-labelled, from memory of NVIDIA's data sheets.

3.0:
  architecture: Kepler
  last_driver: 470
  cards: {
    GRID K520: 4, GRID K340: 1, GRID K1: 4, GRID K2: 4, Tesla K10: 4,
    GeForce GTX 650: 1, GeForce GTX 650 Ti: 1, GeForce GTX 660: 2, GeForce GTX 660 Ti: 2, GeForce GTX 670: 2,
    GeForce GTX 680: [2, 4], GeForce GTX 690: 2, GeForce GTX 760: [2, 4], GeForce GTX 770: [2, 4],
    GeForce GT 740: [1, 4], GeForce GT 650M: [1, 2], GeForce GT 750M: [2, 4], GeForce GTX 660M: 2,
    GeForce GTX 765M: 2, GeForce GTX 770M: 3, GeForce GTX 780M: 4, GeForce GTX 870M: [3, 6], GeForce GTX 880M: [4, 8],
    Quadro K420: [1, 2], Quadro K600: 1, Quadro K2000: 2, Quadro K4000: 3, Quadro K4200: 4, Quadro K5000: 4,
    Quadro K1100M: 2, Quadro K2100M: 2}
3.5:
  architecture: Kepler
  last_driver: 470
  cards: {
    Tesla K20: 5, Tesla K20c: 5, Tesla K20m: 5, Tesla K20X: 6, Tesla K20Xm: 6, Tesla K40: 12, Tesla K40c: 12, Tesla K40m: 12,
    GeForce GT 710: [1, 2], GeForce GT 720: [1, 2], GeForce GT 730: [2, 4], GeForce GTX 780: [3, 6], GeForce GTX 780 Ti: 3,
    GeForce GTX TITAN: 6, GeForce GTX TITAN Black: 6, GeForce GTX TITAN Z: 6, GeForce 920M: 2, Quadro K5200: 8, Quadro K6000: 12}
3.7:
  architecture: Kepler
  last_driver: 470
  cards: {Tesla K80: 12}
5.0:
  architecture: Maxwell
  last_driver: 580
  cards: {
    Tesla M10: 8, GeForce GTX 745: 4, GeForce GTX 750: [1, 2], GeForce GTX 750 Ti: [2, 4], GeForce 840M: 2, GeForce 930M: 2,
    GeForce 930MX: 2, GeForce 940M: 2, GeForce 940MX: [2, 4], GeForce GTX 850M: [2, 4], GeForce GTX 950M: [2, 4],
    GeForce GTX 960M: [2, 4], GeForce MX110: 2, GeForce MX130: [2, 4], Quadro K620: 2, Quadro K1200: 4, Quadro K2200: 4,
    Quadro M1000M: [2, 4], Quadro M1200: 4, Quadro M2000M: 4}
5.2:
  architecture: Maxwell
  last_driver: 580
  cards: {
    Tesla M4: 4, Tesla M6: 8, Tesla M40: [12, 24], Tesla M60: 8, GeForce GTX 950: 2, GeForce GTX 960: [2, 4], GeForce GTX 970: 4,
    GeForce GTX 980: 4, GeForce GTX 980 Ti: 6, GeForce GTX TITAN X: 12, GeForce GTX 965M: [2, 4], GeForce GTX 970M: [3, 6],
    GeForce GTX 980M: [4, 8], Quadro M2000: 4, Quadro M2200: 4, Quadro M4000: 8, Quadro M5000: 8, Quadro M6000: [12, 24]}
6.0:
  architecture: Pascal
  first_driver: 361
  last_driver: 580
  cards: {Tesla P100: [16, 12], Quadro GP100: 16}
6.1:
  architecture: Pascal
  first_driver: 367
  last_driver: 580
  cards: {
    Tesla P4: 8, Tesla P6: 16, Tesla P40: 24, TITAN X (Pascal): 12, TITAN Xp: 12, GeForce GT 1030: 2, GeForce GTX 1050: [2, 4],
    GeForce GTX 1050 Ti: 4, GeForce GTX 1060: [6, 3], GeForce GTX 1070: 8, GeForce GTX 1070 Ti: 8, GeForce GTX 1080: 8,
    GeForce GTX 1080 Ti: 11, GeForce MX150: [2, 4], GeForce MX230: 2, GeForce MX250: [2, 4], GeForce MX330: 2, GeForce MX350: 2,
    Quadro P400: 2, Quadro P520: 2, Quadro P600: [2, 4], Quadro P620: [2, 4], Quadro P1000: 4, Quadro P2000: 5, Quadro P2200: 5,
    Quadro P3000: 6, Quadro P3200: 6, Quadro P4000: 8, Quadro P4200: 8, Quadro P5000: 16, Quadro P5200: 16, Quadro P6000: 24,
    P102-100: [5, 10], P104-100: [4, 8], P106-100: 6}
7.0:
  architecture: Volta
  first_driver: 384
  last_driver: 580
  cards: {Tesla V100: [16, 32], Tesla V100S: 32, TITAN V: 12, Quadro GV100: 32}
7.5:
  architecture: Turing
  first_driver: 410
  cards: {
    Tesla T4: 16, Tesla T10: 16, TITAN RTX: 24, GeForce GTX 1630: 4, GeForce GTX 1650: 4, GeForce GTX 1650 SUPER: 4,
    GeForce GTX 1650 Ti: 4, GeForce GTX 1660: 6, GeForce GTX 1660 SUPER: 6, GeForce GTX 1660 Ti: 6, GeForce RTX 2060: [6, 12],
    GeForce RTX 2060 SUPER: 8, GeForce RTX 2070: 8, GeForce RTX 2070 SUPER: 8, GeForce RTX 2080: 8, GeForce RTX 2080 SUPER: 8,
    GeForce RTX 2080 Ti: 11, GeForce MX450: 2, GeForce MX550: 2, Quadro RTX 3000: 6, Quadro RTX 4000: 8, Quadro RTX 5000: 16,
    Quadro RTX 6000: 24, Quadro RTX 8000: 48, T400: [2, 4], T500: [2, 4], T550: 4, T600: 4, Quadro T1000: [4, 8], T1200: 4,
    Quadro T2000: 4}
8.0:
  architecture: Ampere
  first_driver: 450
  cards: {A100: [40, 80], A800: [80, 40], A30: 24}
8.6:
  architecture: Ampere
  first_driver: 455
  cards: {
    A2: 16, A10: 24, A10G: 24, A16: 16, A40: 48, RTX A400: 4, RTX A500: 4, RTX A1000: [8, 4], RTX A2000: [6, 12], RTX A3000: [6, 12],
    RTX A4000: 16, RTX A4500: 20, RTX A5000: 24, RTX A5500: 24, RTX A6000: 48, RTX A1000 Laptop GPU: [4, 6],
    RTX A2000 Laptop GPU: [4, 8], RTX A4000 Laptop GPU: 8, RTX A4500 Laptop GPU: 16, RTX A5000 Laptop GPU: 16,
    RTX A5500 Laptop GPU: 16, GeForce RTX 2050: 4, GeForce MX570: 2, GeForce RTX 3050: [8, 6], GeForce RTX 3060: [12, 8],
    GeForce RTX 3060 Ti: 8, GeForce RTX 3070: 8, GeForce RTX 3070 Ti: 8, GeForce RTX 3080: [10, 12], GeForce RTX 3080 Ti: 12,
    GeForce RTX 3090: 24, GeForce RTX 3090 Ti: 24, GeForce RTX 3050 Laptop GPU: [4, 6], GeForce RTX 3050 Ti Laptop GPU: 4,
    GeForce RTX 3060 Laptop GPU: 6, GeForce RTX 3070 Laptop GPU: 8, GeForce RTX 3070 Ti Laptop GPU: 8,
    GeForce RTX 3080 Laptop GPU: [8, 16], GeForce RTX 3080 Ti Laptop GPU: 16}
8.9:
  architecture: Ada
  first_driver: 520
  cards: {
    L2: 24, L4: 24, L20: 48, L40: 48, L40S: 48, GeForce RTX 4060: 8, GeForce RTX 4060 Ti: [8, 16], GeForce RTX 4070: 12,
    GeForce RTX 4070 SUPER: 12, GeForce RTX 4070 Ti: 12, GeForce RTX 4070 Ti SUPER: 16, GeForce RTX 4080: 16,
    GeForce RTX 4080 SUPER: 16, GeForce RTX 4090: 24, GeForce RTX 4090 D: 24, GeForce RTX 4050 Laptop GPU: 6,
    GeForce RTX 4060 Laptop GPU: 8, GeForce RTX 4070 Laptop GPU: 8, GeForce RTX 4080 Laptop GPU: 12,
    GeForce RTX 4090 Laptop GPU: 16, RTX 2000 Ada Generation: 16, RTX 4000 Ada Generation: 20, RTX 4000 SFF Ada Generation: 20,
    RTX 4500 Ada Generation: 24, RTX 5000 Ada Generation: 32, RTX 5880 Ada Generation: 48, RTX 6000 Ada Generation: 48,
    RTX 500 Ada Generation Laptop GPU: 4, RTX 1000 Ada Generation Laptop GPU: 6, RTX 2000 Ada Generation Laptop GPU: 8,
    RTX 3000 Ada Generation Laptop GPU: 8, RTX 3500 Ada Generation Laptop GPU: 12, RTX 4000 Ada Generation Laptop GPU: 12,
    RTX 5000 Ada Generation Laptop GPU: 16}
9.0:
  architecture: Hopper
  first_driver: 520
  arm_only: [GH200]
  cards: {H100: [80, 94], H200: 140, H800: 80, H20: [96, 140], GH200: [96, 144]}
10.0:
  architecture: Blackwell
  first_driver: 570
  arm_only: [GB200]
  cards: {B100: 180, B200: 180, GB200: 186}
10.3:
  architecture: Blackwell
  first_driver: 580
  arm_only: [GB300]
  cards: {B300: 268, GB300: 278}
12.0:
  architecture: Blackwell
  first_driver: 570
  cards: {
    GeForce RTX 5050: 8, GeForce RTX 5060: 8, GeForce RTX 5060 Ti: [8, 16], GeForce RTX 5070: 12, GeForce RTX 5070 Ti: 16,
    GeForce RTX 5080: 16, GeForce RTX 5090: 32, GeForce RTX 5090 D: 32, GeForce RTX 5050 Laptop GPU: 8,
    GeForce RTX 5060 Laptop GPU: 8, GeForce RTX 5070 Laptop GPU: 8, GeForce RTX 5070 Ti Laptop GPU: 12,
    GeForce RTX 5080 Laptop GPU: 16, GeForce RTX 5090 Laptop GPU: 24, RTX PRO 2000 Blackwell: 16, RTX PRO 4000 Blackwell: 24,
    RTX PRO 4500 Blackwell: 32, RTX PRO 5000 Blackwell: [48, 72], RTX PRO 6000 Blackwell: 96,
    RTX PRO 500 Blackwell Laptop GPU: 6, RTX PRO 1000 Blackwell Laptop GPU: 8, RTX PRO 2000 Blackwell Laptop GPU: 8,
    RTX PRO 3000 Blackwell Laptop GPU: 12, RTX PRO 4000 Blackwell Laptop GPU: 16, RTX PRO 5000 Blackwell Laptop GPU: 24}
12.1:
  architecture: Blackwell
  first_driver: 580
  arm_only: [GB10]
  cards: {GB10: 128}
