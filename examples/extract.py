"""Extracts a Pydantic object from a text.

Usage: python extract.py [MODEL]
"""

import datetime
import sys
from pathlib import Path
from typing import Literal

import surefoot
from pydantic import BaseModel, Field


class Booking(BaseModel):
    guest_name: str = Field(max_length=60)
    hotel_name: str = Field(max_length=60)
    city: str = Field(max_length=60)
    check_in: datetime.date
    nights: int = Field(ge=1, le=30)
    room: Literal["single", "double", "suite"]


model = surefoot.Model(sys.argv[1] if len(sys.argv) > 1 else "ibm-granite/granite-4.0-350m")
booking = model.extract(Booking, Path(__file__).with_name("booking.txt").read_text().strip())
print(repr(booking))
print("Leaves on", booking.check_in + datetime.timedelta(days=booking.nights))
