"""Opens the series of `suite/tissue/output.rs` with VTK, and checks its values."""

import math
import sys
from pathlib import Path
from xml.etree import ElementTree

from vtkmodules.vtkIOXML import vtkXMLImageDataReader, vtkXMLPolyDataReader

index = Path(sys.argv[1])
frames = {}
for entry in ElementTree.parse(index).iter("DataSet"):
    file = index.parent / entry.get("file")
    reader = vtkXMLPolyDataReader() if file.suffix == ".vtp" else vtkXMLImageDataReader()
    reader.SetFileName(str(file))
    reader.Update()
    assert reader.GetErrorCode() == 0
    frames[entry.get("name"), float(entry.get("timestep"))] = reader.GetOutput()
assert len(frames) == 9

for t in range(3):
    assert frames["sample.cells", t].GetNumberOfPoints() == frames["sample.cells", t].GetNumberOfVerts() == t
    oxygen = frames["sample.oxygen", t]
    assert oxygen.GetBounds() == (-4, 4, -1.5, 1.5, -0.5, 0.5) and oxygen.GetNumberOfCells() == 24
    for cell in range(24):
        bounds = oxygen.GetCell(cell).GetBounds()
        x, y, z = ((bounds[k] + bounds[k + 1]) / 2 for k in (0, 2, 4))
        assert oxygen.GetCellData().GetArray("oxygen").GetValue(cell) == t + x + 10 * y + 100 * z

scar = frames["sample.scar", 0].GetCellData().GetArray("scar")
assert [scar.GetTuple1(cell) for cell in range(6)] == [0, 0, 1, 0, 0, 0]

cells = frames["sample.cells", 2]
assert [cells.GetPoint(k) for k in range(2)] == [(-1.5, 2, 1), (-1.5, 2, 2)]


def lane(name):
    return [cells.GetPointData().GetArray(name).GetTuple(k) for k in range(2)]


assert lane("id") == lane("phase") == [(0,), (1,)]
assert lane("heading") == [(0, 1, 0)] * 2 and lane("genes") == [(-3, 4)] * 2
assert lane("partner") == [(-1,), (0,)]
assert math.isnan(lane("dose")[0][0]) and lane("dose")[1] == (0.1,)
assert [cells.GetPointData().GetAbstractArray("name").GetValue(k) for k in range(2)] == ["<é1>", "<é2>"]
