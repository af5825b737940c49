<?xml version='1.0'?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <zone id="z" routing="Full">
    <cluster id="c" prefix="n" suffix="" radical="0-31" speed="0.7Gf" bw="450MBps" lat="3us"
             bb_bw="800MBps" bb_lat="1us"/>
  </zone>
</platform>
