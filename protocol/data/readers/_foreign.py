"""Formats that are not read. Each is refused by its name, and never taken for a table."""

import re
from pathlib import Path

from protocol.errors import InputError

# The name, what a file starts with, and the suffixes that say so.
_BINARY = [
    ("an old or protected Office file", rb"\xd0\xcf\x11\xe0", ""),
    ("a pickle, which could run code", rb"\x80[\x02-\x05]", ".pkl .pickle .joblib .pt .pth"),
    ("a MATLAB 7.3 file (save it with -v7)", rb"MATLAB 7\.3", ""),
    ("an HDF5 or NetCDF file", rb"\x89HDF|CDF[\x01\x02\x05]", ".h5 .hdf5 .h5ad .nc"),
    ("a single NumPy array (save X and y with numpy.savez)", rb"\x93NUMPY", ".npy"),
    ("an Arrow or Feather file", rb"ARROW1\0|FEA1\0", ".feather .arrow"),
    ("an Avro or ORC file", rb"Obj\x01", ".avro .orc"),
    ("an SQLite database", rb"SQLite format 3\0", ""),
    ("an R data file", rb"RD[XA][23]\n|X\n\0\0", ".rds .rda .rdata"),
    ("an SPSS file", rb"\$FL[23]@", ".sav .zsav .por"),
    ("a SAS file", rb"HEADER RECORD\*{7}", ".sas7bdat .xpt"),
    ("a PDF file or an image", rb"%PDF-|\x89PNG|\xff\xd8\xff", ""),
    (
        "a tar, 7z, RAR or Zstandard archive",
        rb"(?s).{257}ustar *\0|7z\xbc|Rar!\x1a|\(\xb5/\xfd",
        "",
    ),
    ("an OpenDocument or Word file", rb"(?s)PK\x03\x04.{26}mimetype", ".ods .odt .docx"),
]
_COMMENTS = rb"(?:\s++|[#%].*+)*+"
_PAIR = rb"(?!\d\d?:\d\d\b)\w++[:=][-+\w.:]++"  # but no time of day
_TEXT = [
    ("a web page or XML", rb"\s*<(!doctype|html|\?xml|table|dataset)", ".xml .xrff .html"),
    ("a Git LFS pointer", rb"version https://git-lfs", ""),
    ("JSON", rb'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:|\s*\[\s*\[|(\[.*,.*\]\n){3}', ""),
    ("a time series file of aeon or sktime", _COMMENTS + rb"@problemname\s", ".ts .tsf"),
    ("a format with @ lines other than ARFF", _COMMENTS + rb"(@.*\n\s*)+@data\s*\n", ""),
    ("a Matrix Market file", rb"%%MatrixMarket", ".mtx"),
    ("an Octave text file (save it with -v7)", rb"# Created by Octave.*\n# name:", ""),
    ("LaTeX or RTF", _COMMENTS + rb"(\\(begin|documentclass|toprule|hline)|\{\\rtf)", ".tex"),
    ("a basket file of Orange", rb"(?!)", ".basket"),
    ("fastText's format", rb"__label__\S+ ", ""),
    ("Vowpal Wabbit's format", rb"([-+\d.]+ [^|,;\t\n]*\|\w* [^|\n]*\w:[-\d.].*\n){2}", ".vw"),
    ("a sequence file", rb">.*\n[A-Z]{20}|##fileformat=VCF", ".fasta .fastq .vcf"),
    ("a genome annotation", rb"##gff-version|@HD\tVN:", ".gff .gff3 .gtf .bed .sam"),
    ("a GCT or SOFT file of gene expression", rb"#1\.[23]\s*\n\d+\t\d|!Series_", ".gct .soft"),
    ("a CoNLL file", rb"-DOCSTART-|# (sent_id|newdoc)", ".conll .conllu"),
    ("a mesh or a point cloud", rb"ply\nformat |# \.PCD v", ".ply .pcd .obj .stl .off"),
    ("a raster or an image", rb"ncols +\d+\s+nrows |P[123]\n(#.*\n)*\d+ \d+\n", ".pgm .ppm"),
    ("a graph", rb"\*Vertices +\d|@prefix ", ".gml .graphml .dot .nt .ttl"),
    ("a DIF or SYLK spreadsheet", rb"TABLE\n0,1\n|ID;P.*\n[BCFOP];", ".dif .slk"),
    ("a program or its settings", rb"(?!)", ".py .r .m .pl .js .sh .ini .cfg"),
    (
        "a format of name:value or name=value pairs other than LIBSVM's",
        rb"(.*\n)?(([-+\w.]+[ \t]+)?(%b[ \t]+)+%b *\n){3}" % (_PAIR, _PAIR),
        ".ffm",
    ),
    ("an SQL dump", rb"(\s++|--.*+)*+(create table|insert into|drop table) ", ".sql"),
    ("YAML or TOML", rb"(---\n|%YAML)[\w ]+:", ".yaml .yml .toml"),
    ("the description of a C4.5 dataset (name its .data file)", rb"(?!)", ".names"),
]


def refuse_binary_format(data: bytes, path: Path) -> None:
    _refuse(_BINARY, data, path, re.NOFLAG)


def refuse_text_format(data: bytes, path: Path) -> None:
    _refuse(_TEXT, data, path, re.IGNORECASE)


def _refuse(formats: list[tuple[str, bytes, str]], data: bytes, path: Path, flags: int) -> None:
    head = data[: 1 << 16]
    found = [name for name, start, _ in formats if re.match(start, head, flags)]
    found += [name for name, _, suffixes in formats if path.suffix.lower() in suffixes.split()]
    if found:
        raise InputError(
            f"{path}, line 1: this is {found[0]}, not a table in a format that can be read. "
            "Save it as xlsx, CSV or Parquet, or download the data itself."
        )
