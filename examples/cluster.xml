<?xml version='1.0'?>
<!DOCTYPE platform SYSTEM "https://simgrid.org/simgrid.dtd">
<platform version="4.1">
  <zone id="site" routing="Full">
    <cluster id="c" prefix="n" suffix="" radical="0-31" speed="1Gf" bw="125MBps" lat="10us"/>
  </zone>
</platform>
